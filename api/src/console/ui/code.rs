//! Blocks of JSON, JavaScript and plain text.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;
use serde::Serialize;
use shared::text::clip;

/// A page shows no more of one value than this.
const MAX_SHOWN_BYTES: usize = 256 * 1024;

/// JSON is JavaScript, so one pattern serves both. Each group is named for its class.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?<comment> //[^\n]* | /\*(?s:.*?)\*/ )
      | (?<key> "(?:[^"\\\n]|\\.)*": )
      | (?<string> "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | `(?:[^`\\]|\\(?s:.))*` )
      | (?<literal> (?-u:\b)(?:true|false|null|undefined|[0-9][0-9a-fA-Fx_.]*)(?-u:\b) )
      | (?<keyword> (?-u:\b)(?:async|await|break|case|catch|class|const|continue|default|do|else
          |export|finally|for|function|if|in|instanceof|let|new|of|return|switch|throw|try|typeof
          |var|while|yield)(?-u:\b) )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// JSON or JavaScript in colour, with no block around it.
pub fn highlighted(source: &str) -> Markup {
    let mut end = 0;
    html! {
        @for groups in TOKEN.captures_iter(source) {
            @let token = groups.get_match();
            @let class = TOKEN.capture_names().flatten().find(|name| groups.name(name).is_some());
            (source[std::mem::replace(&mut end, token.end())..token.start()])
            span class=[class] { (token.as_str()) }
        }
        (source[end..])
    }
}

pub fn json(value: &impl Serialize) -> Markup {
    javascript(&serde_json::to_string_pretty(value).unwrap_or_default())
}

pub fn javascript(source: &str) -> Markup {
    block("source", source, highlighted)
}

pub fn plain(text: &str) -> Markup {
    block("text", text, |shown| html! { (shown) })
}

fn block(class: &str, text: &str, render: impl Fn(&str) -> Markup) -> Markup {
    html! {
        pre.code.(class) tabindex="0" { code { (render(&clip(text, MAX_SHOWN_BYTES))) } }
        @if text.len() > MAX_SHOWN_BYTES {
            p.hint { "The first " (MAX_SHOWN_BYTES / 1024) " of " (text.len().div_ceil(1024)) " KiB." }
        }
    }
}
