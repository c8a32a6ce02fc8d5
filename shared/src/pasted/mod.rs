//! Text that people paste, such as a curl command with a live token in it.

mod curl;
mod secrets;
mod shell;

pub use curl::Curl;
pub(crate) use secrets::is_secret_parameter;
pub use secrets::without_credentials;
