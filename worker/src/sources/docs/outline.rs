//! Markdown as sections of compact blocks.

use regex::{Regex, regex};

use crate::sources::fit::one_line;
use crate::sources::mentions::{self, Form};
use crate::sources::routes::{Base, distinct};

/// A longer section goes on in a part of its own, so that a search can find what is deep in it.
const MAX_SECTION_BYTES: usize = 6000;
const MAX_TITLE_CHARS: usize = 90;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Prose,
    /// An item of a list or a row of a table, which is how parameters are given.
    Item,
    Code,
}

pub struct Block {
    pub kind: Kind,
    pub text: String,
}

#[derive(Default)]
pub struct Section {
    pub title: String,
    /// 1 to 6 for a heading. What comes before a page's first heading is 1.
    pub level: usize,
    /// Whether it only continues the section before it.
    pub is_overflow: bool,
    pub blocks: Vec<Block>,
    /// Methods and paths, relative to the base URL.
    pub endpoints: Vec<(String, String)>,
    /// The headings on its own page that it links to.
    pub anchors: Vec<String>,
}

pub fn sections(markdown: &str, base: &Base) -> Vec<Section> {
    let json_gap = regex!(r#"([\[{,])\n\s*(["\[\]{}\d])|\n\s*([\]}])|(") ?(:) "#);
    let endpoint = regex!(r"^(?:GET|POST|PUT|PATCH|DELETE) +/\S*$");
    let rule = regex!(r"^[-=*_|: ]{3,}$");
    let hidden = regex!(r"(?s)\A(?:\s*<!--.*?-->)*\s*(?:---\r?\n.*?\n---\r?\n)?");
    let markdown = hidden.replace(markdown.trim_start_matches('\u{feff}'), "");
    let has_headings = markdown.lines().any(|line| heading_pattern().is_match(line));
    let mut outline = Outline::default();
    outline.heading(1, "Overview");
    let mut lines = markdown.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        let underline = lines.peek().filter(|next| next.len() >= 3 && outline.open.is_none());
        let underline =
            underline.and_then(|it| "=-".chars().position(|c| it.chars().all(|x| x == c)));
        if let Some(fence) = ["```", "~~~"].into_iter().find(|fence| line.starts_with(fence))
            && !line[3..].trim_start_matches('`').contains(fence)
        {
            let code = lines.by_ref().take_while(|line| !line.starts_with(fence));
            let code = code.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            outline.close();
            // Twice, because one gap's closing bracket can be the next one's opening.
            let tighten = |code: &str| json_gap.replace_all(code, "$1$2$3$4$5").into_owned();
            outline.push(Kind::Code, tighten(&tighten(&code)));
        } else if let Some(heading) = heading_pattern().captures(line) {
            outline.heading(heading[1].len(), heading[2].trim_matches(['#', ' ']));
        } else if line.is_empty() || rule.is_match(line) {
            outline.close();
        } else if let Some(depth) = underline {
            outline.heading(depth + 1, line);
        } else if !has_headings && endpoint.is_match(line) {
            // Plain text and PDFs have no other structure.
            outline.heading(2, line);
        } else {
            outline.line(line);
        }
    }
    outline.close();
    let mut sections = outline.sections;
    if sections[0].blocks.is_empty() {
        sections.remove(0);
    }
    sections.iter_mut().for_each(|section| section.endpoints = endpoints(section, base));
    sections
}

#[derive(Default)]
struct Outline {
    sections: Vec<Section>,
    open: Option<Block>,
    section_bytes: usize,
}

impl Outline {
    fn heading(&mut self, level: usize, title: &str) {
        self.close();
        let title = plain(title).replace('`', "").chars().take(MAX_TITLE_CHARS).collect();
        self.sections.push(Section { title, level, ..Section::default() });
        self.section_bytes = 0;
    }

    fn line(&mut self, line: &str) {
        match &mut self.open {
            Some(block)
                if !item_pattern().is_match(line) && block.text.len() < MAX_SECTION_BYTES / 6 =>
            {
                block.text.extend([" ", line]);
            }
            _ => {
                self.close();
                let kind = if item_pattern().is_match(line) { Kind::Item } else { Kind::Prose };
                self.open = Some(Block { kind, text: line.to_owned() });
            }
        }
    }

    fn close(&mut self) {
        let anchor = regex!(r"\]\(#([\w-]+)\)");
        let Some(block) = self.open.take() else { return };
        self.push(block.kind, plain(&block.text));
        if let Some(section) = self.sections.last_mut() {
            section.anchors.extend(anchor.captures_iter(&block.text).map(|it| it[1].to_owned()));
        }
    }

    fn push(&mut self, kind: Kind, text: String) {
        if self.section_bytes > MAX_SECTION_BYTES
            && let Some(full) = self.sections.last()
        {
            let (title, level) = (full.title.clone(), full.level + usize::from(!full.is_overflow));
            self.sections.push(Section { title, level, is_overflow: true, ..Section::default() });
            self.section_bytes = 0;
        }
        if let Some(section) = self.sections.last_mut().filter(|_| !text.is_empty()) {
            self.section_bytes += text.len();
            section.blocks.push(Block { kind, text });
        }
    }
}

fn plain(markdown: &str) -> String {
    let markup = regex!(
        r"!\[[^\]]*\]\([^)]*\)|\[([^\[\]]*)\]\([^)]*\)|\\([_*\[\]<>#.-])|\*\*|<!--.*?-->|\{#.*\}$|[¶\u{200b}]"
    );
    one_line(&markup.replace_all(markdown, "$1$2"))
}

/// Those that the section states, or failing that those of its curl examples.
fn endpoints(section: &Section, base: &Base) -> Vec<(String, String)> {
    let texts = [&section.title].into_iter().chain(section.blocks.iter().map(|block| &block.text));
    let found = mentions::find(&texts.map(String::as_str).collect::<Vec<_>>().join("\n"));
    let is_stated = found.iter().any(|mention| mention.form == Form::Stated);
    let form = if is_stated { Form::Stated } else { Form::Curl };
    distinct(found.into_iter().filter(|mention| mention.form == form).filter_map(|mention| {
        let path = base.under(&mention.path).unwrap_or(&mention.path).trim_matches('/');
        Some((mention.method.clone()?, format!("/{path}")))
    }))
}

fn heading_pattern() -> &'static Regex {
    regex!(r"^(#{1,6}) +(.*)")
}

fn item_pattern() -> &'static Regex {
    regex!(r"^(?:[-*+] |\d+\. |\|)")
}
