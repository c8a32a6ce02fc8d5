//! One fetched page as Markdown, with the places that it leads to.

use std::sync::LazyLock;

use regex::Regex;
use shared::web::Content;
use url::Url;

use crate::sources::mentions::pattern;
use crate::sources::routes::distinct;

const MAX_LINKS: usize = 2000;
const MAX_SPEC_LINKS: usize = 3;

static LINK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)<a\s[^>]*?href=["']?([^"'\s>]+)|\]\(<?([^\s)>]+)"#));
/// How Swagger UI, Redoc, Scalar, RapiDoc and Stoplight are told where their spec is.
static VIEWED_SPEC: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)(?:spec-?url|data-url|apiDescriptionUrl|\burl["']?)\s*[:=]\s*["'`]([^"'`\s]+)|Redoc\.init\(\s*["']([^"']+)|src=["']([^"']*swagger-initializer\.js)"#,
    )
});
static VIEWER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)swagger-?ui|redoc|rapi-doc|@scalar/|<elements-api"));
static SPEC_FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(openapi|swagger).*\.(json|ya?ml)$"));

pub struct Page {
    pub markdown: String,
    /// Navigation included, since that is where a site lists its pages.
    pub links: Vec<Url>,
    /// Where a spec may be, or the script that tells a viewer so.
    pub spec_links: Vec<Url>,
}

impl Page {
    pub fn read(url: &Url, content_type: &str, body: &[u8]) -> Result<Self, String> {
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
        let links = targets(&LINK);
        let mut spec_links =
            if VIEWER.is_match(&text) { targets(&VIEWED_SPEC) } else { Vec::new() };
        spec_links.extend(links.iter().filter(|link| SPEC_FILE.is_match(link.path())).cloned());
        // Swagger UI ships pointing at its own sample API.
        spec_links
            .retain(|link| link.origin() == url.origin() || !link.as_str().contains("petstore"));
        spec_links.truncate(MAX_SPEC_LINKS);

        Ok(Self { markdown, links, spec_links })
    }
}
