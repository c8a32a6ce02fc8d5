//! Runs one tool implementation behind guarded HTTP. Knows no database, workspace or money.

mod bulk;
mod credentials;
mod egress;
mod implementation;
mod journal;
mod js;
mod json;
mod limits;
mod media;
mod message;
mod outcome;
mod path;
mod pattern;
mod runner;
mod scrub;
mod session;
mod target;
mod template;

pub use credentials::Credentials;
pub use egress::{Allowed, Egress, Fetch, install_tls};
pub use implementation::{DocumentPaths, Implementation, Redirect, Style, Template};
pub use journal::{Journal, Verdict, Write, Writes};
pub use json::{drop_zero_fractions, path_of_inexact, read as read_json};
pub use limits::Limits;
pub use message::{Request, Response, is_host_header, retry_after};
pub use outcome::{Failure, FailureCode, Outcome, RequestRecord};
pub use pattern::{Declared, Pattern};
pub use runner::{Job, Sandbox};
pub use scrub::{SCRUB_MARKER, scrubbed};
pub use session::Errand;
pub use target::{Target, parse_base_url};
