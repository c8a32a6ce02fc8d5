//! Writing a workspace's tools and connectors to a folder.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::Value;
use shared::config::Settings;

use super::item::{Item, Kind, Name, plain};
use super::{folder, server};
use crate::output::{count, print_result};
use crate::session::{ServerArguments, Session, open_existing};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolsmith export ./toolbox
  toolsmith export ./toolbox --prune --url https://tools.example.com --api-key @admin.key

It writes connectors/ and tools/, and never a credential.")]
pub struct Arguments {
    /// The folder to write to
    dir: PathBuf,
    /// Also remove the files of tools and connectors that the workspace does not have
    #[arg(long)]
    prune: bool,
    #[arg(from_global)]
    json: bool,
    #[command(flatten)]
    server: ServerArguments,
}

#[derive(Default, Serialize)]
struct Report {
    connectors: usize,
    tools: usize,
    written: Vec<String>,
    removed: Vec<String>,
    /// What `--prune` would remove.
    left: Vec<String>,
}

pub async fn run(settings: Settings, arguments: Arguments) -> anyhow::Result<bool> {
    let session = Session::open(&arguments.server, open_existing(settings)).await?;
    let items = server::items(&session.client).await;
    session.close().await?;
    let report = write(&arguments.dir, &items?, arguments.prune)?;

    let mut lines: Vec<_> = report.written.iter().map(|file| format!("wrote    {file}")).collect();
    lines.extend(report.removed.iter().map(|file| format!("removed  {file}")));
    let left = |file| format!("left     {file}, which the workspace lacks; --prune removes it");
    lines.extend(report.left.iter().map(left));
    let (connectors, tools) = (count(report.connectors, "connector"), count(report.tools, "tool"));
    lines.push(format!(
        "{} holds the workspace's {connectors} and {tools}.",
        arguments.dir.display()
    ));
    print_result(arguments.json, &report, &lines);
    Ok(true)
}

fn write(dir: &Path, items: &BTreeMap<Name, Item>, prune: bool) -> anyhow::Result<Report> {
    let tools = items.keys().filter(|name| name.kind == Kind::Tool).count();
    let mut report = Report { tools, connectors: items.len() - tools, ..Report::default() };
    for kind in Kind::ALL {
        let folder = dir.join(kind.folder());
        ensure!(
            !folder.is_symlink(),
            "{} is a symbolic link, and an export stays within its folder; remove the link, or \
             export to another folder",
            folder.display()
        );
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let files: BTreeMap<_, _> = items.values().flat_map(Item::files).collect();
    let holds = |place: &str, content: &str| {
        std::fs::read_to_string(dir.join(place)).is_ok_and(|found| plain(&found) == plain(content))
    };
    let found = folder::list(dir)?.items;
    for (name, places) in &found {
        let ours = exported(dir, name, places.clone());
        for place in places.iter().filter(|it| !ours.contains(it) && !dir.join(it).is_symlink()) {
            ensure!(
                files.get(place).is_none_or(|content| holds(place, content)),
                "{place} is not from an export, and would be overwritten; move it, or export to \
                 another folder"
            );
        }
    }
    for (name, places) in found {
        for place in
            exported(dir, &name, places).into_iter().filter(|place| !files.contains_key(place))
        {
            // A tool that has become a template must lose its script.
            if prune || items.contains_key(&name) {
                std::fs::remove_file(dir.join(&place))
                    .with_context(|| format!("cannot remove {place}"))?;
                report.removed.push(place);
            } else {
                report.left.push(place);
            }
        }
    }
    for (place, content) in files.iter().filter(|(place, content)| !holds(place, content)) {
        replace(dir, place, content).with_context(|| format!("cannot write {place}"))?;
        report.written.push(place.clone());
    }
    for (place, content) in &files {
        ensure!(
            holds(place, content),
            "{place} was overwritten; this disk cannot hold two keys that differ only in case"
        );
    }
    Ok(report)
}

/// Those of `places` that are a tool's or a connector's. A project may keep other files there too.
fn exported(dir: &Path, name: &Name, mut places: Vec<String>) -> Vec<String> {
    let own = name.file("json");
    let text = std::fs::read_to_string(dir.join(&own)).unwrap_or_default();
    let fields: Value = serde_json::from_str(&plain(&text)).unwrap_or_default();
    let implementation = &fields["implementation"];
    let types = [&implementation["type"], &implementation["source"]["type"]];
    places.retain(|place| match name.kind {
        Kind::Connector => fields["base_url"].is_string(),
        Kind::Tool if *place == own => implementation["type"].is_string(),
        Kind::Tool => types.iter().any(|it| *it == "javascript"),
    });
    places
}

/// Renaming replaces a symbolic link, where writing would follow it.
fn replace(dir: &Path, place: &str, content: &str) -> std::io::Result<()> {
    // With the usual permissions, and not a temporary file's.
    let mut file = tempfile::Builder::new().make_in(dir, |path| File::create_new(path))?;
    file.write_all(content.as_bytes())?;
    file.persist(dir.join(place))?;
    Ok(())
}
