//! Making a workspace's tools and connectors match a folder. Every file is checked before the first
//! change, and nothing is ever deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use shared::actions::Approval;
use shared::config::Settings;
use url::Url;

use super::import_report::Report;
use super::item::{Item, Kind, Name};
use super::{folder, server};
use crate::client::{Client, Refusal, text};
use crate::output::print_result;
use crate::session::{ServerArguments, Session, open_existing};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolsmith import ./toolbox --dry-run
  toolsmith import ./toolbox --url https://tools.example.com --api-key @admin.key

Every file is checked before the first change. Nothing is deleted.")]
pub struct Arguments {
    /// A folder with connectors/ and tools/, as `export` writes them
    dir: PathBuf,
    /// Check the files and list the changes, without making them
    #[arg(long)]
    dry_run: bool,
    /// Let a connector move to another host, which removes its connections
    #[arg(long)]
    move_connectors: bool,
    #[arg(from_global)]
    json: bool,
    #[command(flatten)]
    server: ServerArguments,
}

struct Importer<'a> {
    client: &'a Client,
    arguments: &'a Arguments,
    stored: BTreeMap<Name, Item>,
    deleted_tools: BTreeSet<String>,
    /// Connectors that are checked but not saved yet, which their tools cannot be checked against.
    pending_connectors: BTreeSet<String>,
}

pub async fn run(settings: Settings, arguments: Arguments) -> anyhow::Result<bool> {
    let (dir, listing) = (&arguments.dir, folder::list(&arguments.dir)?);
    ensure!(
        Kind::ALL.iter().any(|kind| dir.join(kind.folder()).is_dir()),
        "{} has no connectors/ or tools/; name a folder that `toolsmith export` wrote",
        dir.display()
    );
    let mut report = Report::default();
    let misnamed = "its name is none of KEY.json, tools/KEY.js, connectors/KEY.openapi.json and \
                    connectors/KEY.openapi.yaml, where a key has letters, digits, `_` and `-`";
    report.refused.extend(listing.others.into_iter().map(|place| (place, misnamed.to_owned())));
    let mut items = Vec::new();
    for (name, places) in &listing.items {
        items.extend(report.unless_refused(name, folder::read(dir, name, places)));
    }

    let session = Session::open(&arguments.server, open_existing(settings)).await?;
    let imported = import(&session.client, &arguments, &items, &mut report).await;
    session.close().await?;
    imported?;
    print_result(arguments.json, &report, &report.lines());
    Ok(report.refused.is_empty())
}

async fn import(
    client: &Client,
    arguments: &Arguments,
    items: &[Item],
    report: &mut Report,
) -> anyhow::Result<()> {
    let stored = server::items(client).await?;
    let deleted = client.list("/v1/actions?deleted=true").await?;
    let deleted = deleted.iter().filter(|tool| tool["implementation"]["type"] != "external");
    let deleted_tools = deleted.map(|tool| text(tool, "key").to_owned()).collect();
    let mut importer =
        Importer { client, arguments, stored, deleted_tools, pending_connectors: BTreeSet::new() };

    let mut plan = Vec::new();
    for item in items {
        let differs = importer.differs(item).await;
        // Its tools are not to be blamed for a connector's faults either.
        if item.name.kind == Kind::Connector && !matches!(differs, Ok(false)) {
            importer.pending_connectors.insert(item.name.key.clone());
        }
        plan.extend(report.unless_refused(&item.name, differs).map(|differs| (item, differs)));
    }
    report.applied = !arguments.dry_run && report.refused.is_empty();
    let changed_connectors = match report.applied {
        true => std::mem::take(&mut importer.pending_connectors),
        false => BTreeSet::new(),
    };
    for (item, differs) in plan {
        // What follows from a connector, such as `read_only`, may have changed with it.
        let may_differ =
            differs || item.connectors().iter().any(|it| changed_connectors.contains(it));
        let changed = match report.applied && may_differ {
            true => importer.save(item).await,
            false => Ok(differs),
        };
        let list = match report.unless_refused(&item.name, changed) {
            None => continue,
            Some(false) => &mut report.unchanged,
            Some(true) if importer.stored.contains_key(&item.name) => &mut report.updated,
            Some(true) => &mut report.created,
        };
        list.push(item.name.to_string());
    }
    if report.applied && report.refused.is_empty() {
        // Only advice, which must not hide what was imported.
        report.unconnected = unconnected(client, items).await.unwrap_or_default();
    }
    Ok(())
}

impl Importer<'_> {
    async fn differs(&self, item: &Item) -> anyhow::Result<bool> {
        let waits = item.connectors().iter().any(|key| self.pending_connectors.contains(key));
        match self.as_it_would_be(item).await {
            Ok(wanted) => Ok(self.stored.get(&item.name).map(Item::files) != Some(wanted.files())),
            Err(error) if waits && is_about_connector(&error) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// The server fills in defaults and tidies values, so only its version can be compared.
    async fn as_it_would_be(&self, item: &Item) -> anyhow::Result<Item> {
        let (name, body) = (item.name.clone(), item.body()?);
        if name.kind == Kind::Tool {
            let level =
                Option::<Approval>::deserialize(item.field("approval")).context("`approval`")?;
            let mut tool = self.client.post("/v1/checks/action", &body).await?;
            ensure!(
                level != Some(Approval::Auto) || tool["read_only"] == true,
                "`approval`: `auto` is for tools that only read; to trust this one, set `always`"
            );
            tool["approval"] = json!(level);
            return Item::tool(name, &tool);
        }
        let notes = Option::<Vec<String>>::deserialize(item.field("notes")).context("`notes`")?;
        let mut connector = self.client.post("/v1/checks/connector", &body).await?;
        let mut spec = body["openapi"].as_str();
        // Where the file is silent, the notes that builds learned and the spec both stay.
        if let Some(stored) = self.stored.get(&name) {
            self.require_same_origin(stored.field("base_url"), &connector["base_url"])?;
            connector["notes"] = stored.field("notes").clone();
            spec = spec.or(stored.text.as_deref().filter(|_| connector["openapi_url"].is_null()));
        }
        if let Some(notes) = notes {
            connector["notes"] = notes.iter().map(|note| note.trim()).collect();
        }
        Item::connector(name, &connector, spec)
    }

    fn require_same_origin(&self, old: &Value, new: &Value) -> anyhow::Result<()> {
        let origin = |url| Url::deserialize(url).map(|url| url.origin());
        ensure!(
            self.arguments.move_connectors || origin(old)? == origin(new)?,
            "`base_url` moves it from {old} to {new}, which removes its connections; \
             --move-connectors allows that"
        );
        Ok(())
    }

    /// Whether anything changed.
    async fn save(&self, item: &Item) -> anyhow::Result<bool> {
        let (client, name) = (self.client, &item.name);
        let (wanted, stored) = (self.as_it_would_be(item).await?, self.stored.get(name));
        let body = wanted.body()?;
        let was_deleted = name.kind == Kind::Tool && self.deleted_tools.contains(&name.key);
        if was_deleted {
            client.post(&format!("{}/restore", name.path()), &json!({})).await?;
        }
        // As text, because the order of a schema's properties counts.
        let old_text = stored.map(Item::body).transpose()?.as_ref().map(Value::to_string);
        let is_saved = old_text != Some(body.to_string());
        let now = match stored {
            None if !was_deleted => client.post(name.kind.collection(), &body).await?,
            _ if is_saved => client.send(Method::PUT, &name.path(), &body).await?,
            _ => client.get(&name.path()).await?,
        };
        let (now, unset) = match name.kind {
            Kind::Connector => (Item::connector(name.clone(), &now, None)?, json!([])),
            Kind::Tool => (Item::tool(name.clone(), &now)?, Value::Null),
        };
        let setting = name.kind.setting();
        if now.field(setting) == wanted.field(setting) {
            return Ok(is_saved);
        }
        let change = json!({setting: wanted.fields.get(setting).unwrap_or(&unset)});
        let set = client.send(Method::PUT, &format!("{}/{setting}", name.path()), &change).await;
        set.with_context(|| format!("it was saved, but without its `{setting}`"))?;
        Ok(true)
    }
}

/// The connector does not exist, or does not list one of the tool's operations as a read.
fn is_about_connector(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|Refusal { problem, .. }| {
        problem.code == "unknown_connector"
            || problem.code == "invalid_operations" && problem.field.as_deref() == Some("read_only")
    })
}

async fn unconnected(client: &Client, items: &[Item]) -> anyhow::Result<Vec<String>> {
    let connections = client.list("/v1/connections").await?;
    let connectors = items.iter().filter(|item| item.name.kind == Kind::Connector);
    let keys = connectors.map(|item| item.name.key.clone());
    Ok(keys.filter(|key| connections.iter().all(|one| one["connector"] != *key)).collect())
}
