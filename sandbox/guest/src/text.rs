//! Between JavaScript's strings and bytes.

use encoding_rs::{Encoding, UTF_8};
use rquickjs::function::This;
use rquickjs::{Ctx, FromJs, Function, IntoJs, Result, Value};

use crate::native::Bytes;

/// A JavaScript string, with U+FFFD for each lone surrogate.
pub struct Text(pub String);

impl<'js> FromJs<'js> for Text {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let string = rquickjs::String::from_js(ctx, value)?;
        let text = string.to_string().or_else(|_| {
            let repair: Function = ctx.eval("String.prototype.toWellFormed")?;
            repair.call((This(string),))
        });
        text.map(Self)
    }
}

pub fn encoding_name(label: Text) -> Option<&'static str> {
    Encoding::for_label_no_replacement(label.0.as_bytes()).map(Encoding::name)
}

/// Gives `undefined` where `fatal` is set and the bytes are malformed.
pub fn decode<'js>(ctx: Ctx<'js>, bytes: Bytes, name: Text, fatal: bool) -> Result<Value<'js>> {
    let encoding = Encoding::for_label(name.0.as_bytes()).unwrap_or(UTF_8);
    let (text, malformed) = encoding.decode_without_bom_handling(&bytes.0);
    (!(fatal && malformed)).then_some(&*text).into_js(&ctx)
}
