//! The build loop: research, draft, live-test, judge.
