//! One fetched page as Markdown, with the places that it leads to.

use std::sync::LazyLock;

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use regex::Regex;
use url::Url;

use super::pdf;
use crate::sources::mentions::pattern;
use crate::sources::routes::distinct;

pub const MAX_TEXT_BYTES: usize = 2 << 20;
const MAX_HTML_BYTES: usize = 8 << 20;
const MAX_HTML_DEPTH: usize = 100;
const MAX_LINKS: usize = 2000;
const MAX_SPEC_LINKS: usize = 3;
const CHROME_TAGS: &str = "head script style template noscript svg img nav footer iframe select";
const CHROME_NAMES: &str = "navigation banner contentinfo search sidebar navbar toc breadcrumb \
    breadcrumbs headerlink hash-link sphinxsidebar";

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
        let is_pdf = body.starts_with(b"%PDF-");
        let text = if is_pdf { pdf::text(body)?.into() } else { String::from_utf8_lossy(body) };
        if !is_pdf && text.contains('\0') {
            return Err("it is not HTML, Markdown, plain text or a PDF".to_owned());
        }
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

        let mut markdown = match content_type.contains("html") && !is_pdf {
            true => from_html(&text[..text.floor_char_boundary(MAX_HTML_BYTES)])?,
            false => text.into_owned(),
        };
        markdown.truncate(markdown.floor_char_boundary(MAX_TEXT_BYTES));
        Ok(Self { markdown, links, spec_links })
    }
}

fn from_html(html: &str) -> Result<String, String> {
    let options = Options {
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ul_bullet_spacing: 1,
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_HTML_DEPTH),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(CHROME_TAGS.split(' ').collect())
        .add_handler(vec!["div", "aside", "header", "ul", "a"], unless_chrome)
        .build();
    let convert = || {
        let tree = converter.html_to_tree(html)?;
        let is_main = |node: &Node| {
            node.tag_name() == Some("main") || node.attr("role").is_some_and(|it| it == "main")
        };
        converter.convert(tree.root().find(is_main).unwrap_or(tree.root()))
    };
    convert().map_err(|why| format!("its HTML cannot be read ({why})"))
}

fn unless_chrome(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let is_chrome =
        ["role", "class"].into_iter().filter_map(|it| element.node.attr(it)).any(|names| {
            names.split(' ').any(|name| CHROME_NAMES.split(' ').any(|chrome| chrome == name))
        });
    if is_chrome { None } else { handlers.fallback(element) }
}
