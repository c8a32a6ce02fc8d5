//! One fetched page as Markdown, with the places that it leads to.

use regex::{Regex, regex};
use shared::web::Content;
use url::Url;

use crate::sources::routes::distinct;

const MAX_LINKS: usize = 2000;
const MAX_SPEC_LINKS: usize = 3;

pub struct Page {
    pub markdown: String,
    /// Navigation included, since that is where a site lists its pages.
    pub links: Vec<Url>,
    /// Where a spec may be, or the script that tells a viewer so.
    pub spec_links: Vec<Url>,
}

impl Page {
    pub fn read(url: &Url, content_type: &str, body: &[u8]) -> Result<Self, String> {
        let spec_file = regex!(r"(?i)(openapi|swagger).*\.(json|ya?ml)$");
        let viewer = regex!(r"(?i)swagger-?ui|redoc|rapi-doc|@scalar/|<elements-api");
        let Content { source: text, markdown } = Content::read(content_type, body)?;
        let targets = |finder: &Regex| {
            let found = finder.captures_iter(&text).take(MAX_LINKS).filter_map(|found| {
                let target = found.iter().skip(1).flatten().next()?;
                let mut link = url.join(&target.as_str().replace("&amp;", "&")).ok()?;
                link.set_fragment(None);
                let has_login = !link.username().is_empty() || link.password().is_some();
                (matches!(link.scheme(), "http" | "https") && !has_login).then_some(link)
            });
            distinct(found)
        };
        let links = targets(regex!(r#"(?i)<a\s[^>]*?href=["']?([^"'\s>]+)|\]\(<?([^\s)>]+)"#));
        // How Swagger UI, Redoc, Scalar, RapiDoc and Stoplight are told where their spec is.
        let viewed_spec = regex!(
            r#"(?i)(?:spec-?url|data-url|apiDescriptionUrl|\burl["']?)\s*[:=]\s*["'`]([^"'`\s]+)|Redoc\.init\(\s*["']([^"']+)|src=["']([^"']*swagger-initializer\.js)"#
        );
        let mut spec_links = if viewer.is_match(&text) { targets(viewed_spec) } else { Vec::new() };
        spec_links.extend(links.iter().filter(|link| spec_file.is_match(link.path())).cloned());
        // Swagger UI ships pointing at its own sample API.
        spec_links
            .retain(|link| link.origin() == url.origin() || !link.as_str().contains("petstore"));
        spec_links.truncate(MAX_SPEC_LINKS);

        Ok(Self { markdown, links, spec_links })
    }
}
