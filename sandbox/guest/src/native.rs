//! The module of Rust functions that the prelude imports. `prelude/native.d.ts` gives their types.

use rquickjs::function::Func;
use rquickjs::module::{Declarations, Exports, ModuleDef};
use rquickjs::{Ctx, FromJs, IntoJs, Result, TypedArray, Value};

use crate::text::{self, Text};
use crate::{collation, crypto, host, json, url};

/// The contents of a `Uint8Array`.
pub struct Bytes(pub Vec<u8>);

impl<'js> FromJs<'js> for Bytes {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let array = TypedArray::<u8>::from_js(ctx, value)?;
        // SAFETY: no JavaScript runs while the buffer is borrowed.
        let borrowed = unsafe { array.as_bytes() }.unwrap_or_default();
        Ok(Self(borrowed.to_vec()))
    }
}

impl<'js> IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        Ok(TypedArray::<u8>::new(ctx.clone(), self.0)?.into_value())
    }
}

pub struct Native;

macro_rules! exports {
    ($($name:literal => $function:expr,)*) => {
        impl ModuleDef for Native {
            fn declare(module: &Declarations) -> Result<()> {
                $(module.declare($name)?;)*
                Ok(())
            }

            fn evaluate<'js>(_: &Ctx<'js>, module: &Exports<'js>) -> Result<()> {
                $(module.export($name, Func::from($function))?;)*
                Ok(())
            }
        }
    };
}

exports! {
    "send" => |head: Text, body: Bytes| host::send(&head.0, &body.0),
    "cancel" => host::cancel,
    "log" => |line: Text| host::log(&line.0),
    "succeed" => |json: Text| host::succeed(json.0.as_bytes()),
    "fail" => |code: Text, message: Text| host::fail(&code.0, &message.0),
    "encode" => |text: Text| Bytes(text.0.into_bytes()),
    "decode" => text::decode,
    "encodingName" => text::encoding_name,
    "parseJson" => json::parse_body,
    "parseUrl" => url::parse,
    "setUrlPart" => url::set_part,
    "parseQuery" => url::parse_query,
    "encodeQueryPart" => url::encode_query_part,
    "random" => crypto::random,
    "randomBytes" => crypto::random_bytes,
    "randomBoundary" => crypto::random_boundary,
    "hash" => crypto::hash,
    "collate" => collation::compare,
}
