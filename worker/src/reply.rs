//! Finding the JSON and the code in a model's reply, whatever it wrapped them in.

use serde_json::{Map, Value};

/// Each try reads to the end at worst, so a reply full of braces must not get one for each.
const MAX_TRIES: usize = 200;

/// The last JSON object that has one of `keys`: a model that corrects itself does so later.
pub fn object_with(reply: &str, keys: &[&str]) -> Result<Map<String, Value>, String> {
    let prose = without_code(without_thinking(reply));
    let (mut rest, mut found, mut fault) = (prose.as_str(), None, None);
    for _ in 0..MAX_TRIES {
        let Some(start) = rest.find('{') else { break };
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Map<String, Value>>();
        match values.next() {
            Some(Ok(object)) => {
                if keys.iter().any(|key| object.contains_key(*key)) {
                    (found, fault) = (Some(object), None);
                }
                rest = &rest[values.byte_offset()..];
            }
            // The objects inside a broken one must not be taken for the answer.
            Some(Err(error)) if begins_with_key(rest, keys) => {
                (found, fault) = (None, Some(error));
                let Some((_, after)) = rest.split_once("\n```") else { break };
                rest = after;
            }
            _ => rest = &rest[1..],
        }
    }
    match (found, fault) {
        (Some(object), _) => Ok(object),
        (None, Some(error)) => Err(format!("its JSON is not valid ({error})")),
        (None, None) => Err(NO_JSON.to_owned()),
    }
}

pub const NO_JSON: &str = "it holds no JSON object of the form asked for";

/// The last fenced block that is a tool's module.
pub fn code(reply: &str) -> Option<String> {
    let reply = without_thinking(reply);
    module_spans(reply).pop().map(|span| reply[span].trim().to_owned())
}

fn begins_with_key(text: &str, keys: &[&str]) -> bool {
    let name = text[1..].trim_start().strip_prefix('"').and_then(|rest| rest.split('"').next());
    name.is_some_and(|name| keys.contains(&name))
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

fn without_code(reply: &str) -> String {
    let mut prose = reply.to_owned();
    for span in module_spans(reply).into_iter().rev() {
        prose.replace_range(span, "");
    }
    prose
}

/// A fence counts only at the start of a line, so code may hold backticks.
fn module_spans(reply: &str) -> Vec<std::ops::Range<usize>> {
    let (mut spans, mut opened, mut offset) = (Vec::new(), None, 0);
    for line in reply.split_inclusive('\n') {
        match opened {
            None if line.trim_start().starts_with("```") => opened = Some(offset + line.len()),
            Some(start)
                if line.trim().len() >= 3 && line.trim().bytes().all(|byte| byte == b'`') =>
            {
                let block = &reply[start..offset];
                if block.contains("export default") && !block.trim_start().starts_with('{') {
                    spans.push(start..offset);
                }
                opened = None;
            }
            _ => {}
        }
        offset += line.len();
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "export default async function (input) { return {\"ok\": `a```b`}; }";

    #[test]
    fn the_answer_is_found_in_any_wrapping() {
        let before = ["", "Sure {so} here:\n", "<think>{\"ok\": 0}\n</think>", "{\"other\": 1}\n"];
        let fences = [("", ""), ("```json\n", "\n```"), ("```\r\n", "\r\n```")];
        let after = ["", "\nHope that helps {", &format!("\n```js\n{CODE}\n```\nDone.")];
        for (before, (open, close)) in
            before.iter().flat_map(|text| fences.map(|fence| (text, fence)))
        {
            for after in after {
                let reply = format!("{before}{open}{{\"ok\": \"}}{{\"}}{close}{after}");
                assert_eq!(object_with(&reply, &["ok"]).unwrap()["ok"], "}{", "{reply}");
                assert_eq!(
                    code(&reply).as_deref(),
                    after.contains("js").then_some(CODE),
                    "{reply}"
                );
            }
        }
    }

    #[test]
    fn a_cut_reply_gives_the_whole_part_or_nothing() {
        let reply = format!(
            "```json\n{{\"ok\": 1, \"inner\": {{\"ok\": \"é\"}}}}\n```\n```js\n{CODE}\n```"
        );
        for (end, _) in reply.char_indices() {
            assert!(
                object_with(&reply[..end], &["ok"])
                    .map_or(true, |found| found["ok"] == 1 || end > 50)
            );
            assert_eq!(code(&reply[..end]), None);
        }
    }

    #[test]
    fn junk_never_panics() {
        let pieces = [
            "{",
            "}",
            "\"ok\"",
            ":",
            "```",
            "\n",
            "é",
            "<think>",
            "</think>",
            "export default",
            "1",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let junk: String =
                (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(object_with(&junk, &["ok"]).map_or(true, |found| found.contains_key("ok")));
            assert!(code(&junk).is_none_or(|code| code.contains("export default")));
        }
    }
}
