//! Text and JSON that users give as an argument or a file.

use std::path::Path;

use anyhow::Context;
use serde::de::DeserializeOwned;

pub fn file(path: &Path) -> anyhow::Result<String> {
    let text = match path.to_str() {
        Some("-") => std::io::read_to_string(std::io::stdin()),
        _ => std::fs::read_to_string(path),
    };
    let text = text.with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The argument itself or, as with curl, the file that follows an `@`.
pub fn text(argument: &str) -> anyhow::Result<String> {
    argument.strip_prefix('@').map_or_else(|| Ok(argument.to_owned()), |path| file(Path::new(path)))
}

pub fn json<T: DeserializeOwned>(name: &str, argument: &str) -> anyhow::Result<T> {
    serde_json::from_str(&text(argument)?).with_context(|| format!("{name} is not valid JSON"))
}

/// One value on each line that is not blank.
pub fn json_lines<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Vec<T>> {
    let text = file(path)?;
    let values: Result<_, _> = serde_json::Deserializer::from_str(&text).into_iter().collect();
    values.with_context(|| format!("{} must hold one JSON object on each line", path.display()))
}
