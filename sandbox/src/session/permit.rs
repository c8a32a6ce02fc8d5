//! Whether a request may be sent. Refusals say what is allowed, because a model repairs from them.

use http::Method;

use super::Session;
use super::classify::Intent;
use crate::egress::Hop;
use crate::message::parse_method;
use crate::scrub::holds_marker;
use crate::{Failure, FailureCode, SCRUB_MARKER, Target, Writes, path};

/// Who chose a hop's URL.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrival {
    Asked,
    RedirectedByApi,
    /// By one of the extra origins, which has no say over the connector's own paths.
    RedirectedByOther,
}

impl Session {
    pub(super) fn permit(
        &self,
        target: &Target,
        hop: &Hop,
        intent: &Intent,
        arrival: Arrival,
    ) -> Result<(), Failure> {
        // APIs redirect renamed things, so a read may follow its API anywhere on the origin.
        let follows_api = arrival == Arrival::RedirectedByApi && !intent.is_write;
        let reachable = if !target.is_own_origin(&hop.url) {
            permit_other_origin(target, hop, intent)
        } else if follows_api {
            Ok(())
        } else {
            self.permit_operation(target, hop, intent)
        };
        reachable.map_err(|why| match arrival {
            Arrival::Asked => Failure::not_allowed(why),
            _ => Failure::not_allowed(format!("a redirect was not followed: {why}")),
        })?;
        if intent.is_write {
            self.permit_write(target, hop)?;
        }
        // Before the journal hears of it, so that it lists no write that was never sent.
        self.egress.check_url(&hop.url)
    }

    fn permit_operation(&self, target: &Target, hop: &Hop, intent: &Intent) -> Result<(), String> {
        let path = target
            .operation_path(&hop.url)
            .ok_or_else(|| format!("{} is not under the base URL, {}", hop.url, target.base_url))?;
        path::check(path).map_err(|why| format!("the path {path:?} {why}"))?;
        let Some(operations) = &self.operations else {
            let is_own = self.targets.first().is_some_and(|own| own.connector == target.connector);
            return is_own.then_some(()).ok_or_else(|| {
                format!(
                    "a tool must declare its operations to call another connector, such as {}",
                    target.connector
                )
            });
        };
        let require = |method: &Method, note: &str| {
            if operations
                .iter()
                .any(|it| it.connector == target.connector && it.pattern.matches(method, path))
            {
                return Ok(());
            }
            let listed: Vec<_> =
                operations.iter().map(|it| format!("{} on {}", it.pattern, it.connector)).collect();
            let listed = if listed.is_empty() { "none".to_owned() } else { listed.join(", ") };
            let (path, connector) = (shown_path(target, hop), &target.connector);
            Err(format!(
                "{method} {path}{note} on {connector} is not among this tool's declared operations: {listed}"
            ))
        };
        require(&hop.method, "")?;
        intent
            .overrides
            .iter()
            .try_for_each(|method| require(&parse_method(method)?, " (by method override)"))
    }

    fn permit_write(&self, target: &Target, hop: &Hop) -> Result<(), Failure> {
        let subject = format!("{} {}", hop.method, shown_path(target, hop));
        if let Writes::Refused { reason } = &self.writes {
            return Err(Failure::new(
                FailureCode::WritesNotAllowed,
                format!("{subject} is a write, and {reason}"),
            ));
        }
        let headers = hop.headers.values().map(|value| value.as_bytes());
        if headers.chain([hop.url.as_str().as_bytes(), hop.content()]).any(holds_marker) {
            let message = format!(
                "{subject} holds {SCRUB_MARKER}, which stands for a secret and would overwrite it; leave that field out"
            );
            return Err(Failure::new(FailureCode::WriteRefused, message));
        }
        Ok(())
    }
}

fn permit_other_origin(target: &Target, hop: &Hop, intent: &Intent) -> Result<(), String> {
    let origin = match hop.url.origin() {
        origin if origin.is_tuple() => origin.ascii_serialization(),
        _ => format!("a {}: URL", hop.url.scheme()),
    };
    if !target.is_extra_origin(&hop.url) {
        let Target { connector, base_url, .. } = target;
        return Err(format!(
            "{origin} is outside the connector {connector} ({base_url}) and is not one of its extra_origins"
        ));
    }
    if intent.is_write || hop.body.is_some() {
        return Err(format!(
            "{origin} is one of the extra_origins, which take only plain GET and HEAD requests"
        ));
    }
    Ok(())
}

fn shown_path<'a>(target: &Target, hop: &'a Hop) -> &'a str {
    match target.operation_path(&hop.url) {
        Some("") => "/",
        Some(path) => path,
        None => hop.url.path(),
    }
}
