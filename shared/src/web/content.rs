//! HTML, text or a PDF as Markdown.

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};

use super::pdf;

pub const MAX_TEXT_BYTES: usize = 2 << 20;
const MAX_HTML_BYTES: usize = 8 << 20;
const MAX_HTML_DEPTH: usize = 100;
const CHROME_TAGS: &str = "head script style template noscript svg img nav footer iframe select";
const CHROME_NAMES: &str = "navigation banner contentinfo search sidebar navbar toc breadcrumb \
    breadcrumbs headerlink hash-link sphinxsidebar";

pub struct Content {
    /// The page as it was sent, or a PDF's text.
    pub source: String,
    /// Without navigation and the like.
    pub markdown: String,
}

impl Content {
    /// May take seconds, so it belongs [off the runtime's threads](crate::documents::off_thread).
    pub fn read(content_type: &str, body: &[u8]) -> Result<Self, String> {
        let is_pdf = body.starts_with(b"%PDF-");
        let source = if is_pdf { pdf::text(body)? } else { String::from_utf8_lossy(body).into() };
        if !is_pdf && source.contains('\0') {
            return Err("it is not HTML, Markdown, plain text or a PDF".to_owned());
        }
        let mut markdown = match content_type.contains("html") && !is_pdf {
            true => from_html(&source[..source.floor_char_boundary(MAX_HTML_BYTES)])?,
            false => source.clone(),
        };
        markdown.truncate(markdown.floor_char_boundary(MAX_TEXT_BYTES));
        Ok(Self { source, markdown })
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
