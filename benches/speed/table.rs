//! Markdown tables, printed a row at a time.

use std::fmt::Display;
use std::time::Duration;

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(cells: &[&dyn Display]) {
    println!("| {} |", cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

/// To about three digits.
pub fn time(duration: Duration) -> String {
    match duration.as_micros() {
        ..1_000 | 100_000..1_000_000 => format!("{duration:.0?}"),
        10_000..100_000 => format!("{duration:.1?}"),
        _ => format!("{duration:.2?}"),
    }
}

/// How many times faster than the peer.
pub fn speedup(ours: Duration, peers: Duration) -> String {
    format!("{:.2}×", peers.div_duration_f64(ours))
}
