//! The rule of one global tool.

use std::collections::BTreeSet;

use axum::extract::Path;
use maud::{Markup, html};
use serde_json::{Value, json};
use shared::actions::global::{self, Condition, MAX_CONDITIONS, Operator, Rule};
use shared::{Result, actions, agents};
use strum::IntoEnumIterator;

use super::{LIST, path};
use crate::console::{Flash, Form, Reply, Visit, typed_value, ui};
use crate::rest::typed;

const AUDIENCES: [[&str; 3]; 3] = [
    ["everyone", "Every agent", "Those made later too."],
    ["only", "Only some agents", "The ones chosen below."],
    ["except", "All but some agents", "It is hidden from the ones chosen below."],
];

/// The names of a condition's three fields.
fn names(index: usize) -> [String; 3] {
    ["field", "operator", "value"].map(|part| format!("{part}-{index}"))
}

pub async fn filled(visit: Visit, Path(key): Path<String>) -> Reply {
    let entries = global::list(&visit.app, &visit.caller).await?.data;
    let rule = match entries.into_iter().find(|entry| entry.action == key) {
        Some(entry) => entry.rule.0,
        None => actions::get(&visit.app, &visit.caller, &key).await.map(|_| Rule::default())?,
    };
    let mut form = Form::default()
        .with("enabled", if rule.enabled { "on" } else { "" })
        .with("audience", json!(rule.audience).as_str().unwrap_or_default());
    form = rule.agents.iter().fold(form, |form, agent| form.with("agents", agent));
    form = rule.groups.iter().fold(form, |form, group| form.with("groups", group));
    for (index, condition) in rule.conditions.iter().enumerate() {
        let [field, operator, value] = names(index);
        let given = Some(&condition.value).filter(|value| !value.is_null());
        form = form
            .with(&field, &condition.field)
            .with(&operator, condition.operator.to_string())
            .with(&value, given.map(|it| typed_value::write(it, false)).unwrap_or_default());
    }
    page(&visit, &key, form).await
}

pub async fn save(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    actions::get(&visit.app, &visit.caller, &key).await?;
    match async { global::set(&visit.app, &visit.caller, &key, read(&form)?).await }.await {
        Ok(_) => visit.redirect(LIST, Flash::new(format!("Saved the rule for `{key}`."))),
        Err(error) => page(&visit, &key, form.refused(error)?).await,
    }
}

fn read(form: &Form) -> Result<Rule> {
    let conditions = (0..MAX_CONDITIONS).map(names).filter_map(|[field, operator, value]| {
        let operator = form.optional(&operator)?;
        let value = read_value(&operator, form.text(&value));
        Some(json!({"field": form.text(&field).trim(), "operator": operator, "value": value}))
    });
    Ok(Rule {
        enabled: form.is_checked("enabled"),
        conditions: conditions.map(typed::<Condition>).collect::<Result<_>>()?,
        ..typed(json!({
            "audience": form.text("audience"),
            "agents": form.all("agents"),
            "groups": form.all("groups"),
        }))?
    })
}

/// A list may be typed as `pro, team`.
fn read_value(operator: &str, typed: &str) -> Value {
    match typed_value::read(typed, false) {
        _ if typed.trim().is_empty() => Value::Null,
        value if value.is_array() || !matches!(operator, "in" | "not_in") => value,
        _ => typed.split(',').map(|item| typed_value::read(item, false)).collect(),
    }
}

async fn page(visit: &Visit, key: &str, form: Form) -> Reply {
    let form = (0..MAX_CONDITIONS)
        .map(names)
        .fold(form, |form, [_, operator, _]| form.with(&operator, "equals"));
    let roster = agents::roster(&visit.app, &visit.caller).await?;
    // A rule may name a group that has no member yet.
    let groups = roster.iter().flat_map(|agent| agent.groups.iter().map(String::as_str));
    let groups = BTreeSet::from_iter(groups.chain(form.all("groups")));
    let audience = html! {
        (form.field("enabled", "Enabled")
            .hint("While it is off, only agents that it is attached to see the tool.")
            .checkbox())
        (form.field("audience", "Audience").radios(AUDIENCES))
        (ui::when(&form, "audience", &["only", "except"], html! {
            .columns {
                (form.field("agents", "Agents")
                    .checkboxes(roster.iter().map(|agent| [&*agent.key, &agent.key, ""])))
                @if !groups.is_empty() {
                    (form.field("groups", "Groups")
                        .checkboxes(groups.iter().map(|group| [*group, group, ""])))
                }
            }
        }))
    };
    let conditions = html! {
        (form.group_error("conditions"))
        (ui::rows("condition", (0..MAX_CONDITIONS).map(|index| condition(&form, index))))
    };
    let about = "All must hold. A field is `environment`, or a path such as `state.user.plan` into \
                 the `Toolsmith-State` header that the agent's host sends.";
    let fields = html! {
        (ui::card("Who gets it", audience))
        (ui::card("Conditions", conditions).about(ui::prose(about)))
        (ui::submit("Save"))
    };
    let body = html! {
        (ui::header(key).under("Global tools", LIST))
        .narrow { (form.post(visit, &path(key), fields)) }
    };
    visit.page(key, body).with("reveal.js").status(form.status()).reply()
}

fn condition(form: &Form, index: usize) -> (bool, Markup) {
    let [field, operator, value] = names(index);
    let tests: Vec<_> = Operator::iter().map(|it| (it.to_string(), it.phrase())).collect();
    let takes_value = tests.iter().map(|(name, _)| &**name).filter(|it| !it.ends_with("exists"));
    let fields = html! {
        .columns {
            (form.field(&field, "Field").placeholder("state.user.plan").required().text())
            (form.field(&operator, "Test").select(tests.clone()))
            div {
                (ui::when(
                    form,
                    &operator,
                    &Vec::from_iter(takes_value),
                    form.field(&value, "Value").required().text(),
                ))
            }
        }
    };
    (form.optional(&field).is_some(), fields)
}
