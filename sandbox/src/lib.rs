//! Runs one tool implementation behind guarded HTTP. Knows no database, workspace or money.

mod implementation;
mod limits;
mod message;
mod outcome;

pub use implementation::{Implementation, Style, Template};
pub use limits::Limits;
pub use message::{Request, Response};
pub use outcome::{Failure, FailureCode, Outcome, RequestRecord};
