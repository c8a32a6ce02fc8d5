//! Text and JSON that users give as an argument or a file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use serde::de::DeserializeOwned;
use shared::config::under_home;
use shared::spec::MAX_SPEC_BYTES;

/// No input is larger than a spec.
const MAX_FILE_BYTES: usize = MAX_SPEC_BYTES;

pub fn file(path: &Path) -> anyhow::Result<String> {
    let read = || {
        let source: Box<dyn Read> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(under_home(path))?),
        };
        let mut bytes = Vec::new();
        source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        text.context("it is not UTF-8 text; save it as UTF-8")
    };
    let text = read().with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Where [`file`] reads from: the real path and, since a link may be pointed at a newer secret, the
/// given one. Nowhere for a pipe or a terminal.
pub fn places_on_disk(path: &Path) -> Vec<PathBuf> {
    let path = if path == "-" { "/dev/stdin".into() } else { under_home(path) };
    let real = path.canonicalize().ok().filter(|path| path.is_file());
    real.map(|real| vec![real, path]).unwrap_or_default()
}

/// The argument itself or, as with curl, the file that follows an `@`.
pub fn text(argument: &str) -> anyhow::Result<String> {
    argument.strip_prefix('@').map_or_else(|| Ok(argument.to_owned()), |path| file(Path::new(path)))
}

pub fn json<T: DeserializeOwned>(name: &str, argument: &str) -> anyhow::Result<T> {
    serde_json::from_str(&text(argument)?).map_err(|why| {
        let fix = r#"give an object in single quotes, such as '{"name": "value"}', or @FILE"#;
        anyhow!("{name} is not valid JSON ({why}); {fix}")
    })
}

/// One value on each line that is not blank, or a list of them.
pub fn json_lines<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Vec<T>> {
    let text = file(path)?;
    let values = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(&text),
        false => serde_json::Deserializer::from_str(&text).into_iter().collect(),
    };
    values.with_context(|| format!("{} must hold one JSON object on each line", path.display()))
}
