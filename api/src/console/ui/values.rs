//! Amounts, times and messages, written the same way everywhere.

use maud::{Markup, html};
use shared::{Money, Timestamp};

/// Exact, with as many decimals as that takes.
pub fn money(amount: Money) -> Markup {
    let amount = amount.to_string();
    let (sign, digits) = amount.strip_prefix('-').map_or(("", &*amount), |digits| ("−", digits));
    html! { span.figure { (sign) "$" (digits) } }
}

/// In UTC. The browser turns it into "5 minutes ago", with the local time as its title.
pub fn time(at: Timestamp) -> Markup {
    let exact = at.to_string();
    html! { time datetime=(exact) { (exact[..16].replace('T', " ")) " UTC" } }
}

pub fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{:.1} s", ms as f64 / 1000.0),
        _ => format!("{} min {} s", ms / 60_000, ms / 1000 % 60),
    }
}

/// With its thousands set apart.
pub fn number(value: i64) -> String {
    match value / 1000 {
        0 => value.to_string(),
        thousands => format!("{},{:03}", number(thousands), (value % 1000).abs()),
    }
}

/// "1 tool" or "1,200 tools".
pub fn count(how_many: i64, noun: &str) -> String {
    format!("{} {noun}{}", number(how_many), if how_many == 1 { "" } else { "s" })
}

/// A message, with what stands between backticks set as code.
pub fn prose(message: &str) -> Markup {
    let is_paired = message.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired {
            @for (index, part) in message.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        } @else {
            (message)
        }
    }
}
