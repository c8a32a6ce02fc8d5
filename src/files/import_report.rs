//! What an import did with each file.

use std::collections::BTreeMap;

use serde::Serialize;

use super::item::Name;
use crate::output::count;

#[derive(Default, Serialize)]
pub struct Report {
    pub created: Vec<String>,
    pub updated: Vec<String>,
    pub unchanged: Vec<String>,
    /// Why, by file.
    pub refused: BTreeMap<String, String>,
    /// False after a dry run, and where a file failed its check.
    pub applied: bool,
    /// Connectors in the folder that need credentials before their tools run.
    pub unconnected: Vec<String>,
}

impl Report {
    pub fn unless_refused<T>(&mut self, name: &Name, result: anyhow::Result<T>) -> Option<T> {
        result.map_err(|why| self.refused.insert(name.to_string(), format!("{why:#}"))).ok()
    }

    pub fn lines(&self) -> Vec<String> {
        let (created, updated) = (self.created.len(), self.updated.len());
        let mut lines = Vec::new();
        if self.applied || self.refused.is_empty() {
            lines.extend(self.created.iter().map(|file| format!("new      {file}")));
            lines.extend(self.updated.iter().map(|file| format!("changed  {file}")));
        }
        lines.extend(self.refused.iter().map(|(file, why)| format!("refused  {file}: {why}")));
        let totals =
            format!("{created} new, {updated} changed, {} unchanged", self.unchanged.len());
        let refused = count(self.refused.len(), "file");
        lines.push(match (self.applied, self.refused.is_empty()) {
            (true, true) => format!("Imported: {totals}."),
            (true, false) => format!("Imported only in part: {totals}, {refused} refused. Correct that, and import again."),
            (false, true) => format!("Nothing was imported. Without --dry-run: {totals}."),
            (false, false) => format!("Nothing was imported, because of {refused}."),
        });
        let connect = |key| {
            format!(
                "`{key}` has no connection yet. Add its credentials in the console, or with POST /v1/connections."
            )
        };
        lines.extend(self.unconnected.iter().map(connect));
        lines
    }
}
