//! Finding the JSON and the code in a model's reply, whatever it wrapped them in.

use std::ops::Range;

use regex::{Regex, regex};
use serde_json::{Map, Value};

type Object = Map<String, Value>;

pub struct Parts<'a> {
    /// The last module: a model that corrects itself does so later.
    pub code: Option<&'a str>,
    /// All but the modules, cut wherever a fence or a module stood.
    prose: Vec<&'a str>,
    /// Where in `prose` the remarks after the code begin.
    remarks: usize,
    pub ends_inside_block: bool,
}

/// An object that may be the answer.
struct Candidate {
    parsed: serde_json::Result<Object>,
    is_telling: bool,
    starts_line: bool,
}

impl<'a> Parts<'a> {
    pub fn of(reply: &'a str) -> Self {
        let pieces = between_fences(without_thinking(reply));
        let (mut code, mut prose, mut after_code) = (None, Vec::new(), usize::MAX);
        for (index, piece) in pieces.iter().enumerate() {
            let is_fenced = index % 2 == 1 && index + 1 < pieces.len();
            match module(piece, is_fenced) {
                Some(span) => {
                    prose.extend([&piece[..span.start], &piece[span.end..]]);
                    (code, after_code) = (Some(piece[span].trim()), prose.len() - 1);
                }
                None => prose.push(piece),
            }
        }
        let is_remark = |at: &usize| prose[*at].trim().starts_with(|first| first != '{');
        let remarks = (after_code..prose.len()).find(is_remark).unwrap_or(prose.len());
        Self { code, prose, remarks, ends_inside_block: pieces.len().is_multiple_of(2) }
    }

    /// Whether it has no words besides its JSON.
    pub fn is_only_json(&self) -> bool {
        serde_json::from_str::<Value>(&self.prose.concat()).is_ok()
    }

    /// The last object that has one of the `telling` keys. Replies also quote data, so one that has
    /// only `ordinary` keys, such as `title`, is a second choice, and must have no others.
    pub fn object(
        &self,
        telling: &[&str],
        ordinary: &[&str],
    ) -> Option<serde_json::Result<Object>> {
        let rank = |it: &Candidate| (it.is_telling, it.is_telling || it.starts_line);
        self.candidates(telling, ordinary).max_by_key(rank).map(|best| best.parsed)
    }

    /// The objects that stand by themselves, for an answer that comes in several blocks.
    pub fn blocks(&self, telling: &[&str], ordinary: &[&str]) -> impl Iterator<Item = Object> {
        let candidates = self.candidates(telling, ordinary);
        candidates.filter(|it| it.starts_line).filter_map(|it| it.parsed.ok())
    }

    fn candidates(&self, telling: &[&str], ordinary: &[&str]) -> impl Iterator<Item = Candidate> {
        let found = self.prose.iter().enumerate();
        let found = found.flat_map(|(at, text)| objects(text).map(move |object| (at, object)));
        found.filter_map(move |(at, (starts_line, text))| {
            let mentions =
                |keys: &[&str]| keys.iter().any(|key| text.contains(&format!("\"{key}\"")));
            let parsed = serde_json::from_str::<Object>(&text);
            let (is_telling, is_ordinary) = match &parsed {
                Ok(object) => (
                    telling.iter().any(|key| object.contains_key(*key)),
                    object.keys().all(|key| ordinary.contains(&key.as_str())),
                ),
                Err(_) => (mentions(telling), mentions(ordinary)),
            };
            // Words about code show what it returns.
            let is_sample = self.code.is_some() && (!starts_line || at >= self.remarks);
            let candidate = Candidate { parsed, is_telling, starts_line };
            (is_telling || is_ordinary && !is_sample).then_some(candidate)
        })
    }
}

/// A fence begins or ends a line, or opens with its language, so code may hold backticks.
fn between_fences(reply: &str) -> Vec<&str> {
    let fence = regex!(
        r"(?mR)^[ \t]*`{3,}\w*(?: \w+=\S+)*|`{3,}\w*[ \t]*$|(?<opens>`{3,}(?:json|js|javascript)[ \t])"
    );
    let (mut pieces, mut from) = (Vec::new(), 0);
    for found in fence.captures_iter(reply) {
        if pieces.len() % 2 == 0 || found.name("opens").is_none() {
            let fence = found.get_match();
            pieces.push(&reply[from..fence.start()]);
            from = fence.end();
        }
    }
    pieces.push(&reply[from..]);
    pieces
}

/// Null where the reply has no object with that key.
pub fn field(reply: &str, key: &str) -> Value {
    let object = Parts::of(reply).object(&[key], &[]).and_then(Result::ok);
    object.and_then(|mut object| object.shift_remove(key)).unwrap_or_default()
}

/// Also where the model put it in quotes.
pub fn boolean(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.trim().to_lowercase().parse().ok())
}

/// Whether or not a whole module can be found.
pub fn shows_code(reply: &str) -> bool {
    let script_fence = regex!(r"(?i)```(?:js|javascript|ts|typescript)\s");
    let reply = without_thinking(reply);
    script_fence.is_match(reply) || export_pattern().is_match(reply)
}

fn without_thinking(reply: &str) -> &str {
    match reply.split_once("</think>") {
        Some((thinking, answer))
            if thinking.trim_start().starts_with("<think>") || !thinking.contains("```") =>
        {
            answer
        }
        None if reply.trim_start().starts_with("<think>") => "",
        _ => reply,
    }
}

/// All of a fenced block, or else the statements among the prose and the JSON.
fn module(piece: &str, is_fenced: bool) -> Option<Range<usize>> {
    // From a line that begins a declaration, over all but a line that begins JSON, to one that ends it.
    let statements = regex!(
        r"(?m)^[ \t]*(?:export|const|let|var|function|async|class) (?:.|\n+[^{\n])*\n*[};][ \t\r]*$"
    );
    let span = match is_fenced && !piece.trim_start().starts_with('{') {
        true => 0..piece.len(),
        false => statements.find(piece)?.range(),
    };
    let is_in_json = piece[..span.start].contains("\"code\"");
    (export_pattern().is_match(&piece[span.clone()]) && !is_in_json).then_some(span)
}

/// Whether each outermost object starts a line, and its text. That may not be whole, so that the
/// inside of a broken one is never taken for the answer. Trailing commas, comments and line breaks
/// in strings are mended.
fn objects(mut text: &str) -> impl Iterator<Item = (bool, String)> {
    let object_start = regex!(r#"\{\s*""#);
    std::iter::from_fn(move || {
        let (before, rest) = text.split_at(object_start.find(text)?.start());
        let before = before.trim_end_matches([' ', '\t']);
        let (starts_line, mut rest) = (before.is_empty() || before.ends_with('\n'), rest.chars());
        let (mut object, mut depth, mut in_string) = (String::new(), 0, false);
        while let Some(character) = rest.next() {
            match (character, in_string) {
                ('\\', true) => object.extend(['\\'].into_iter().chain(rest.next())),
                ('\n' | '\r' | '\t', true) => object.extend(character.escape_default()),
                ('/', false) if rest.as_str().starts_with('/') => _ = rest.find(|it| *it == '\n'),
                ('}' | ']', false) => {
                    object.truncate(object.trim_end().trim_end_matches(',').len());
                    object.push(character);
                    depth -= 1;
                }
                _ => {
                    in_string ^= character == '"';
                    depth += usize::from(!in_string && matches!(character, '{' | '['));
                    object.push(character);
                }
            }
            if depth == 0 {
                break;
            }
        }
        text = rest.as_str();
        Some((starts_line, object))
    })
}

fn export_pattern() -> &'static Regex {
    regex!(r"export\s+(?:default\b|\{[^{}]*\bas default\b)")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CODE: &str = "const fence = '```';\n\nexport default async function (input) {\n  \
                        return {\"ok\": `${fence}`};\n}";

    #[test]
    fn the_answer_is_found_in_any_wrapping() {
        let before = ["", "Sure {so} here:\n", "<think>{\"ok\": 0}\n</think>", "{\"other\": 1}\n"];
        let json =
            ["§", "```json\n§\n```", "```\r\n§\r\n```", "Fields: ```json §```", "```json\n§"];
        let code = [
            "§",
            "§\nIt has an `export default`.",
            "```js\n§\n```\nDone {",
            "```js\n§",
            "So: ```js\n§```",
        ];
        for (before, json) in before.iter().flat_map(|before| json.map(|json| (before, json))) {
            let start = format!("{before}{}", json.replace('§', r#"{"ok": "}{"}"#));
            assert_eq!(
                (field(&start, "ok"), Parts::of(&start).code),
                (json!("}{"), None),
                "{start}"
            );
            for code in code {
                let reply = format!("{start}\n{}", code.replace('§', CODE));
                assert_eq!(field(&reply, "ok"), "}{", "{reply}");
                assert_eq!(Parts::of(&reply).code, Some(CODE), "{reply}");
            }
        }
    }

    #[test]
    fn a_block_may_mention_a_fence() {
        let code = format!("// It reads a ```json block.\n{CODE}");
        assert_eq!(Parts::of(&format!("```js\n{code}\n```")).code, Some(&*code));
    }

    #[test]
    fn loose_json_is_mended_and_its_strings_are_left_alone() {
        let reply = "{\"ok\": [\"a,]\", \"http://b\", \"c\nd\\\"\", ], // why {\n}";
        assert_eq!(field(reply, "ok"), json!(["a,]", "http://b", "c\nd\""]));
    }

    #[test]
    fn quoted_data_and_the_inside_of_a_broken_object_are_not_the_answer() {
        let found = |reply| Parts::of(reply).object(&["reason"], &["ok"]).map(Result::ok);
        let verdict = found(r#"{"ok": false, "reason": "a"} The API said {"ok": true}."#);
        assert_eq!(verdict.unwrap().unwrap()["ok"], false);
        assert_eq!(found(r#"It is wrong, though the API said {"ok": true, "id": 1}"#), None);
        assert_eq!(found(r#"{"other": oops, "inner": {"reason": "a"}}"#), Some(None));
    }

    #[test]
    fn a_sample_of_what_the_code_returns_is_not_the_answer() {
        let code = format!("```js title=\"tool.js\"\n{CODE}\n```");
        let (own, sample) = ("```json\n{\"title\": \"own\"}\n```", "{\"title\": \"sample\"}");
        for (reply, title) in [
            (format!("{code}\nIt now returns:\n```json\n{sample}\n```"), None),
            (format!("It gives {sample} now.\n{code}"), None),
            (format!("{own}\n{code}\nIt gives {sample}"), Some("own")),
            (format!("{code}\n{own}"), Some("own")),
            (format!("{own}\nIt gives {sample}"), Some("own")),
        ] {
            let parts = Parts::of(&reply);
            let object = parts.object(&[], &["title"]).map(Result::unwrap);
            assert_eq!(object.as_ref().and_then(|it| it["title"].as_str()), title, "{reply}");
            assert!(parts.code.is_none_or(|code| code == CODE), "{reply}");
        }
    }

    #[test]
    fn junk_never_panics() {
        let pieces = r#"{|}|]|"ok"|"|\|//|,|:|```|é|<think>|</think>|export default |1|;"#;
        let pieces: Vec<_> = pieces.split('|').chain(["\n"]).collect();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let junk: String =
                (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let parts = Parts::of(&junk);
            let object = parts.object(&["ok"], &[]).and_then(Result::ok);
            assert!(object.is_none_or(|found| found.contains_key("ok")));
            assert!(parts.code.is_none_or(|code| code.contains("export default")));
        }
    }
}
