//! The components that pages are made of. Each escapes the text that it is given.

mod blocks;
mod buttons;
mod code;
mod diff;
mod exchange;
mod field;
mod icon;
mod reveal;
mod values;

pub use blocks::{
    Card, Header, Tone, badge, card, empty, facts, header, notice, stat, table, tabs,
};
pub use buttons::{PostButton, copy_button, pager, post_button, submit, token, url};
pub use code::{highlighted, javascript, json, plain};
pub use diff::diff;
pub use exchange::{exchange, http_status, payload};
pub use field::{Field, search};
pub use icon::Icon;
pub use reveal::{more, rows, shown_when, when};
pub use values::{count, duration, money, number, prose, time};
