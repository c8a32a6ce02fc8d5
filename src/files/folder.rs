//! Finding and reading the files in an exported folder.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail};

use super::item::{Item, Kind, Name, plain};
use crate::input;

#[derive(Default)]
pub struct Listing {
    /// Each item's files, by their places in the folder.
    pub items: BTreeMap<Name, Vec<String>>,
    /// Files among them whose names fit no item.
    pub others: Vec<String>,
}

pub fn list(folder: &Path) -> anyhow::Result<Listing> {
    let mut listing = Listing::default();
    for kind in Kind::ALL {
        let path = folder.join(kind.folder());
        if !path.exists() {
            continue;
        }
        let entries = std::fs::read_dir(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
        let mut files: Vec<_> =
            entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        files.sort();
        for file in files.iter().filter(|file| !file.starts_with('.') && !file.ends_with(".md")) {
            let place = format!("{}/{file}", kind.folder());
            let (key, ending) = file.split_once('.').unwrap_or_default();
            let is_known = ending == "json" || kind.text_endings().contains(&ending);
            match Name::new(kind, key) {
                Ok(name) if is_known => listing.items.entry(name).or_default().push(place),
                _ => listing.others.push(place),
            }
        }
    }
    Ok(listing)
}

pub fn read(folder: &Path, name: &Name, places: &[String]) -> anyhow::Result<Item> {
    let (own, beside): (Vec<_>, Vec<_>) = places.iter().partition(|it| **it == name.file("json"));
    let read = |place: &str| input::file(&folder.join(place));
    let (fields, text) = match (own.as_slice(), beside.as_slice()) {
        ([own], []) => (read(own)?, None),
        ([own], [beside]) => (read(own)?, Some(plain(&read(beside)?))),
        ([], _) => bail!("it is missing, and {} needs it", places.join(" and ")),
        _ => bail!("it has several specs beside it; keep one"),
    };
    let fields = serde_json::from_str(&fields).context("it is not a JSON object")?;
    Ok(Item { name: name.clone(), fields, text })
}
