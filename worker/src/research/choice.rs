//! The research call: what it is asked, and what it answered.

use serde_json::Value;
use shared::builds::Usage;
use shared::spec::Spec;
use shared::{Money, Problem};
use tokio_util::sync::CancellationToken;

use crate::model::{Models, Prompt, Role};
use crate::prompt::section;
use crate::reply;

pub(super) const MAX_NAMES: usize = 10;

/// For each API that the model chose, the names that it wants read.
#[derive(Default)]
pub struct Choice(Vec<(String, Vec<String>)>);

pub(super) fn prompt(user: String) -> Prompt {
    Prompt { role: Role::Light, system: include_str!("../../prompts/research.md"), user }
}

/// One string or a list of them.
pub(super) fn strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = items.iter().filter_map(Value::as_str);
    texts.map(|text| shared::text::clip(text.trim(), 500).into_owned()).collect()
}

impl Choice {
    /// Empty if the reply is unusable, which leaves keyword search.
    pub(super) fn read(reply: &str) -> Self {
        match &reply::field(reply, "use") {
            Value::Object(apis) => {
                Self(apis.iter().map(|(key, names)| (key.clone(), strings(names))).collect())
            }
            names => Self(vec![(String::new(), strings(names))]),
        }
    }

    /// With only one API, it does not matter what the model called it.
    pub(super) fn assign_all_to(&mut self, key: &str) {
        self.0 = vec![(key.to_owned(), self.0.drain(..).flat_map(|(_, names)| names).collect())];
    }

    pub(super) fn add(&mut self, key: &str, name: String) {
        match self.0.iter_mut().find(|(chosen, _)| chosen == key) {
            Some((_, names)) => names.push(name),
            None => self.0.push((key.to_owned(), vec![name])),
        }
    }

    pub(super) fn of(&self, key: &str) -> Option<&[String]> {
        self.0.iter().find(|(chosen, _)| chosen == key).map(|(_, names)| names.as_slice())
    }
}

/// The operations that a build's research would read for `query`, for measuring it alone.
pub async fn find_operations(
    models: &Models,
    spec: &Spec,
    query: &str,
) -> Result<(Vec<String>, Usage, Money), Problem> {
    const KEY: &str = "api";
    let tag = format!("api key=\"{KEY}\" name=\"{}\"", spec.title());
    let user = section(&tag, &spec.map(query, super::MAPS_CHARS)) + &section("brief", query);
    let reply = models.ask(&prompt(user), Money::MAX, &CancellationToken::new(), |_| {}).await?;
    let mut choice = Choice::read(&reply.text);
    choice.assign_all_to(KEY);
    let names = choice.of(KEY).unwrap_or_default().iter().take(MAX_NAMES);
    let found = names.flat_map(|name| crate::sources::operations_named(spec, name));
    Ok((found.map(|operation| operation.name()).collect(), reply.usage, reply.cost))
}
