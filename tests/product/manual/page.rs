//! What a Markdown page holds that can be checked.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Default)]
pub struct Page {
    /// From the repository's root.
    pub path: PathBuf,
    pub text: String,
    pub anchors: Vec<String>,
    pub links: Vec<String>,
    pub inline_code: Vec<String>,
    pub examples: Vec<Example>,
}

pub struct Example {
    /// What follows the opening fence: the language, then how the example is tested.
    pub label: String,
    pub code: String,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let docs = std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
        docs.map(|file| Path::new("docs").join(file.unwrap().file_name()))
            .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
            .chain(["README.md", "CHANGELOG.md"].map(PathBuf::from))
            .map(Self::read)
            .collect()
    }

    pub fn read(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let text = std::fs::read_to_string(Path::new(ROOT).join(&path)).unwrap();
        let mut page = Self { path, ..Self::default() };
        let (mut label, mut content) = (String::new(), String::new());
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    label = info.to_string();
                    content.clear();
                }
                Event::Start(Tag::Heading { .. }) => content.clear(),
                Event::Text(piece) => content.push_str(&piece),
                Event::Code(code) => {
                    content.push_str(&code);
                    page.inline_code.push(code.to_string());
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor_of(&content)),
                Event::End(TagEnd::CodeBlock) => {
                    let label = std::mem::take(&mut label);
                    page.examples.push(Example { label, code: content.clone() });
                }
                _ => {}
            }
        }
        Self { text, ..page }
    }

    /// Inline code, and each line of a shell example.
    pub fn snippets(&self) -> Vec<String> {
        let scripts = self.examples.iter().filter(|example| example.label == "sh");
        let joined: String = scripts.map(|script| script.code.replace("\\\n", "")).collect();
        joined.lines().map(str::to_owned).chain(self.inline_code.clone()).collect()
    }
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
    heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")
}
