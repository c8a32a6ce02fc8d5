//! The build loop: research, draft, live-test, judge.
pub mod sources;
