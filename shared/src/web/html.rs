//! HTML as Markdown, without navigation and the like.

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};

const MAX_HTML_BYTES: usize = 8 << 20;
const MAX_HTML_DEPTH: usize = 100;
const CHROME_TAGS: &str = "head script style template noscript svg img nav footer iframe select";
const CHROME_NAMES: &str = "navigation banner contentinfo search sidebar navbar toc breadcrumb \
    breadcrumbs headerlink hash-link sphinxsidebar";

pub fn markdown(whole: &str) -> Result<String, String> {
    let html = &whole[..whole.floor_char_boundary(MAX_HTML_BYTES)];
    let mut markdown = convert(html, vec!["div", "aside", "header", "ul", "a"])?;
    if markdown.trim().is_empty() {
        // The whole page may be in a `div` with a class such as `sidebar`.
        markdown = convert(html, vec!["aside", "header", "ul", "a"])?;
    }
    Ok(markdown + if html.len() < whole.len() { super::CUT_SHORT } else { "" })
}

fn convert(html: &str, may_be_chrome: Vec<&str>) -> Result<String, String> {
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
        .add_handler(may_be_chrome, unless_chrome)
        .build();
    let convert = || {
        let tree = converter.html_to_tree(html)?;
        let is_main = |node: &Node| {
            node.attr("hidden").is_none()
                && (node.tag_name() == Some("main")
                    || node.attr("role").is_some_and(|it| it == "main"))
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
