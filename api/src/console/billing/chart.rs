//! Daily spending as stacked bars. Widths are percentages, so text keeps its size on any screen.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use maud::{Markup, html};
use shared::ledger::DailySpending;
use shared::{Money, Timestamp};

use crate::console::ui;

pub const DAYS: u32 = 30;
const DAY: Duration = Duration::from_secs(24 * 3600);
/// As many as `chart.css` has colours. Where there are more agents, the last is all the others.
const MAX_SERIES: usize = 5;
const GRID_STEPS: i64 = 4;
const TOP_PX: f64 = 10.0;
const BARS_PX: f64 = 180.0;
const MIN_BAR_PX: f64 = 2.0;
const HEIGHT_PX: u32 = 215;

struct Day {
    /// Such as `Jan 2`.
    label: String,
    /// One for each series.
    amounts: Vec<Money>,
}

impl Day {
    fn total(&self) -> Money {
        self.amounts.iter().copied().sum()
    }

    /// Each series that spent, with the nano-dollars at which its part of the bar starts and ends.
    fn layers(&self) -> impl Iterator<Item = (usize, i64, i64)> {
        let stacked = self.amounts.iter().enumerate().scan(0, |top, (index, amount)| {
            *top += amount.nanos();
            Some((index, *top - amount.nanos(), *top))
        });
        stacked.filter(|(_, bottom, top)| top > bottom)
    }
}

pub fn card(spending: &[DailySpending]) -> ui::Card {
    let (series, days) = tally(spending);
    let total: Money = days.iter().map(Day::total).sum();
    if total == Money::ZERO {
        let why = format!("Builds and runs of the last {DAYS} days appear here, by agent.");
        return ui::card("Daily spending", ui::empty("Nothing spent lately", why, ""));
    }
    let spent_by = |index: usize| days.iter().map(|day| day.amounts[index]).sum();
    let rows = days.iter().rev().filter(|day| day.total() > Money::ZERO).map(|day| {
        [html! { (day.label) }, html! { (shares(&series, day)) }, ui::money(day.total())]
    });
    let body = html! {
        .chart { (bars(&series, &days)) }
        ul.legend {
            @for (index, name) in series.iter().enumerate() {
                li class={ "series-" (index) } {
                    (name) " " span.muted { (ui::money(spent_by(index))) }
                }
            }
        }
        details.more {
            summary { "Show as a table" }
            .form { (ui::table(["Day", "By agent", ">Total"], rows)) }
        }
    };
    let about = html! { (ui::money(total)) " in the last " (DAYS) " UTC days, with open holds." };
    ui::card("Daily spending", body).about(about)
}

/// The series' names, greatest first, and every day in order.
fn tally(spending: &[DailySpending]) -> (Vec<&str>, Vec<Day>) {
    let spent = || spending.iter().filter(|row| row.amount > Money::ZERO);
    let mut totals = BTreeMap::<&str, i64>::new();
    spent().for_each(|row| *totals.entry(&row.agent).or_default() += row.amount.nanos());
    let mut series = Vec::from_iter(totals.keys().copied());
    series.sort_by_key(|agent| Reverse(totals[agent]));
    if series.len() > MAX_SERIES {
        series.truncate(MAX_SERIES - 1);
        series.push("Other agents");
    }
    let now = Timestamp::now();
    let dates = Vec::from_iter((0..DAYS).rev().map(|ago| (now - DAY * ago).utc_date()));
    let mut days = Vec::from_iter(dates.iter().map(|date| Day {
        label: date.strftime("%b %-d").to_string(),
        amounts: vec![Money::ZERO; series.len()],
    }));
    for row in spent() {
        let Ok(day) = dates.binary_search(&row.day.utc_date()) else { continue };
        let index = series.iter().position(|name| *name == row.agent).unwrap_or(series.len() - 1);
        days[day].amounts[index] = days[day].amounts[index] + row.amount;
    }
    (series, days)
}

fn shares(series: &[&str], day: &Day) -> String {
    let spent = series.iter().zip(&day.amounts).filter(|(_, amount)| **amount > Money::ZERO);
    Vec::from_iter(spent.map(|(name, amount)| format!("{name} ${amount}"))).join(", ")
}

/// The least of 1, 2 or 5 times a power of ten with which the grid reaches `highest`.
fn grid_step(highest: Money) -> i64 {
    let mut steps = (0..=18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    steps.find(|step| step.saturating_mul(GRID_STEPS) >= highest.nanos()).unwrap_or(1)
}

fn bars(series: &[&str], days: &[Day]) -> Markup {
    let Some(peak) = days.iter().max_by_key(|day| day.total()) else { return html! {} };
    let step = grid_step(peak.total());
    let y =
        |nanos: i64| (TOP_PX + BARS_PX * (1.0 - nanos as f64 / (step * GRID_STEPS) as f64)).round();
    let percent = |days_across: f64| format!("{:.2}%", 100.0 * days_across / f64::from(DAYS));
    let summary = format!(
        "Bar chart of daily spending by agent. The highest day is {}, with ${}. \
         The table below has every figure.",
        peak.label,
        peak.total()
    );
    html! {
        svg role="img" aria-label=(summary) height=(HEIGHT_PX) {
            @for nanos in (0..=GRID_STEPS).map(|line| line * step) {
                line x1="0" x2="100%" y1=(y(nanos)) y2=(y(nanos)) {}
                text x="-10" y=(y(nanos) + 4.0) text-anchor="end" { "$" (Money::from_nanos(nanos)) }
            }
            @for (position, day) in days.iter().enumerate() {
                @let days_ago = days.len() - 1 - position;
                @if days_ago % 5 == 2 {
                    text.minor[days_ago % 10 != 2] text-anchor="middle"
                        x=(percent(position as f64 + 0.5)) y=(HEIGHT_PX - 4) { (day.label) }
                }
                @if day.total() > Money::ZERO {
                    g {
                        title { (day.label) ": " (shares(series, day)) }
                        @for (index, bottom, top) in day.layers() {
                            rect class={ "series-" (index) } rx="2"
                                x=(percent(position as f64 + 0.12)) width=(percent(0.76))
                                y=(y(top)) height=((y(bottom) - y(top)).max(MIN_BAR_PX)) {}
                        }
                    }
                }
            }
        }
    }
}
