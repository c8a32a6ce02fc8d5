//! A redirect: a URL made from the input, for the user to open. Nothing is sent.

use serde_json::{Map, Value, json};
use url::Url;

use super::fields::Styles;
use super::placeholder::Text;
use super::route::Route;
use crate::target::split_origin;
use crate::{Failure, Redirect, Template, parse_base_url, path};

const MAX_URL_BYTES: usize = 16 * 1024;

struct Parts {
    /// Holds no placeholder, and ends where the route's first slash begins.
    origin: String,
    route: Route,
    fragment: Text,
}

impl Redirect {
    /// The top-level inputs that it names.
    pub fn inputs(&self) -> Vec<String> {
        self.as_template().inputs()
    }

    pub(crate) fn check(&self) -> Result<(), Failure> {
        self.parts().map(drop)
    }

    pub(crate) fn run(&self, input: &Value) -> Result<Value, Failure> {
        let Parts { origin, route, fragment } = self.parts()?;
        self.as_template().measure("the URL", input, MAX_URL_BYTES)?;
        let route = route.url(&Map::new(), input, &Styles::new())?;
        let mut url = Url::parse(&format!("{origin}{route}"))
            .map_err(|why| Failure::invalid_input(format!("the input makes no URL: {why}")))?;
        let fragment = fragment.interpolate(input, path::encode).filter(|it| !it.is_empty());
        url.set_fragment(fragment.as_deref());
        Ok(json!({"url": url.as_str()}))
    }

    fn as_template(&self) -> Template {
        Template { path: self.url.clone(), ..Template::default() }
    }

    fn parts(&self) -> Result<Parts, Failure> {
        let (origin, rest) = split_origin(self.url.trim());
        let origin = origin.filter(|origin| !origin.contains(['{', '}']));
        let origin = origin.and_then(|origin| parse_base_url(origin).ok()).ok_or_else(|| {
            Failure::invalid_implementation(
                "`url` must start with http:// or https:// and a host, with no placeholder or \
                 user name in them, such as https://example.com/items/{{input.id}}",
            )
        })?;
        let (route, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        Ok(Parts {
            origin: origin.origin().ascii_serialization(),
            route: Route::parse(route)?,
            fragment: Text::parse(fragment)?,
        })
    }
}
