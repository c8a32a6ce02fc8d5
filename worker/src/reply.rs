//! Finding the JSON and the code in a model's reply, whatever it wrapped them in.

use std::ops::Range;

use regex::{Regex, regex};
use serde_json::{Map, Value};

type Object = Map<String, Value>;

pub struct Parts<'a> {
    /// The last module: a model that corrects itself does so later.
    pub code: Option<&'a str>,
    /// All but the modules.
    prose: String,
    pub ends_inside_block: bool,
}

impl<'a> Parts<'a> {
    pub fn of(reply: &'a str) -> Self {
        // A fence begins or ends a line, or names its language, so code may hold backticks in a string.
        let fence =
            regex!(r"(?mR)^[ \t]*`{3,}\w*|`{3,}\w*[ \t]*$|`{3,}(?:json|js|javascript)[ \t]");
        let reply = without_thinking(reply);
        let pieces: Vec<_> = fence.split(reply).collect();
        let (mut code, mut prose) = (None, Vec::new());
        for (index, piece) in pieces.iter().enumerate() {
            let is_fenced = index % 2 == 1 && index + 1 < pieces.len();
            match module(piece, is_fenced) {
                Some(span) => {
                    prose.extend([&piece[..span.start], &piece[span.end..]]);
                    code = Some(piece[span].trim());
                }
                None => prose.push(piece),
            }
        }
        Self { code, prose: prose.join(BREAK), ends_inside_block: pieces.len() % 2 == 0 }
    }

    /// The last object that has one of the `telling` keys. Replies also quote data, so one that has
    /// only `ordinary` keys, such as `title`, is a second choice, and must have no others.
    pub fn object(
        &self,
        telling: &[&str],
        ordinary: &[&str],
    ) -> Option<serde_json::Result<Object>> {
        let (mut first_choice, mut second_choice) = (None, None);
        for text in self.prose.split(BREAK).flat_map(objects) {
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
            if is_telling {
                first_choice = Some(parsed);
            } else if is_ordinary {
                second_choice = Some(parsed);
            }
        }
        first_choice.or(second_choice)
    }
}

/// Where a fence or a module stood. No object runs past it.
const BREAK: &str = "\0";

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

/// The text of each outermost object, whole or not, so that the inside of a broken one is never
/// taken for the answer. Trailing commas, comments and line breaks in strings are mended.
fn objects(mut text: &str) -> impl Iterator<Item = String> {
    let object_start = regex!(r#"\{\s*""#);
    std::iter::from_fn(move || {
        let mut rest = text[object_start.find(text)?.start()..].chars();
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
        Some(object)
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
