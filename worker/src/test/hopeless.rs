//! Failures that no other draft would avoid.

use sandbox::{Declared, FailureCode, Outcome};
use shared::actions::Definition;
use shared::connections::Link;
use shared::{Error, Result};

use crate::job::stop;
use crate::progress::sentence;

/// A declared operation on one of `links` that is a write whatever it carries.
pub fn certain_write(tool: &Definition, links: &[Link]) -> Result<Option<Declared>> {
    let is_write = |Declared { connector, pattern }: &Declared| {
        let profile =
            links.iter().find(|link| link.key() == connector).map(|link| &link.connector.profile);
        profile.is_some_and(|profile| profile.is_write(pattern) && !profile.is_graphql(pattern))
    };
    Ok(tool.declared()?.into_iter().flatten().find(is_write))
}

/// Goes by the requests where it can, because code may catch a failure or word it anew.
pub fn api_failure(outcome: &Outcome) -> Option<Error> {
    let last = outcome.requests.last()?;
    let connector = &last.connector;
    let mut to_it = outcome.requests.iter().filter(|request| request.connector == *connector);
    let failure = outcome.result.as_ref().err();
    let why = last.error.as_ref().or(failure.map(|failure| &failure.message));
    let why = why.map(|why| format!("{} ", sentence(why))).unwrap_or_default();
    match failure.map(|failure| failure.code) {
        Some(FailureCode::AddressNotAllowed) => Some(stop("address_not_allowed", why.trim_end())),
        Some(FailureCode::NetworkError)
            if !last.write && to_it.all(|request| request.status.is_none()) =>
        {
            let message = format!("{why}Check the base URL of `{connector}`, and build again.");
            Some(stop("api_unreachable", message))
        }
        _ if last.status == Some(401) && to_it.all(|request| request.status == Some(401)) => {
            let message = format!(
                "`{connector}` refused the connection's credentials with 401. {why}An admin corrects \
                 them in the connection; then build again."
            );
            Some(stop("credentials_rejected", message))
        }
        _ => None,
    }
}

/// A write to one of the `read_only` links. One that was not even declared is the draft's own fault.
pub fn forbidden_write(outcome: &Outcome, read_only: &[Link]) -> Option<Error> {
    if outcome.result.as_ref().is_err_and(|failure| failure.code == FailureCode::RequestNotAllowed)
    {
        return None;
    }
    let mut writes = outcome.requests.iter().filter(|request| request.write);
    let write = writes.find(|write| read_only.iter().any(|link| link.key() == write.connector))?;
    Some(writes_not_allowed(
        &format!("{} {} is a write", write.method, write.url),
        &write.connector,
    ))
}

pub fn writes_not_allowed(what: &str, connector: &str) -> Error {
    let message = format!(
        "{what}, and the connection of `{connector}` allows only reads in tests. An admin can set its \
         `build_testing` to \"writes\" or, if the request changes nothing, list it in the connector's \
         `read_operations`."
    );
    stop("writes_not_allowed", message)
}
