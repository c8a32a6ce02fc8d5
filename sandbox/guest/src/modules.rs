//! What `import` finds: the prelude while the snapshot is made, and nothing afterwards.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Error, Exception, Module, Result};

use crate::native::Native;

macro_rules! sources {
    ($($file:literal),*) => {
        &[$((concat!("./", $file), include_str!(concat!("../prelude/", $file)))),*]
    };
}

const SOURCES: &[(&str, &str)] = sources![
    "abort.js",
    "blob.js",
    "body.js",
    "clone.js",
    "console.js",
    "crypto.js",
    "dates.js",
    "encoding.js",
    "entries.js",
    "errors.js",
    "fetch.js",
    "form-data.js",
    "globals.js",
    "headers.js",
    "json.js",
    "locale.js",
    "main.js",
    "messages.js",
    "timers.js",
    "url.js"
];

pub struct Prelude;

impl Resolver for Prelude {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        _: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        Ok(name.into())
    }
}

impl Loader for Prelude {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        if name == "./native.js" {
            return Module::declare_def::<Native, _>(ctx.clone(), name);
        }
        let (_, source) =
            SOURCES.iter().find(|(file, _)| *file == name).ok_or(Error::new_loading(name))?;
        Module::declare(ctx.clone(), name, *source)
    }
}

pub struct NoImports;

impl Resolver for NoImports {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        _: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let advice = "a tool has no modules; use globals such as fetch, URL and crypto";
        Err(Exception::throw_type(ctx, &format!("cannot import '{name}': {advice}")))
    }
}
