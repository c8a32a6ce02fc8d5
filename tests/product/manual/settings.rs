//! The page of settings says what `--help` says.

use std::collections::BTreeSet;

use super::page::Page;
use crate::harness::{Store, mentions};

#[tokio::test]
async fn the_page_has_every_command_variable_and_default_and_no_other_variable() {
    let (page, store) = (Page::read("docs/settings.md"), Store::new(&[]).await);
    let overview = store.says(0, &["--help"]).await;
    let listed = overview.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let commands = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut help = Vec::new();
    for command in commands.filter(|name| !["", "help"].contains(name)) {
        let is_listed = |code: &String| code.split(' ').next() == Some(command);
        assert!(page.inline_code.iter().any(is_listed), "the page lacks `{command}`");
        help.extend(store.says(0, &[command, "--help"]).await.split_whitespace().map(String::from));
    }
    // On a fleet, dropping the store audits it, which needs a workspace.
    store.cli_json(&["init"]).await;

    let rows = || page.text.lines().filter(|line| line.starts_with('|'));
    let mut in_help = BTreeSet::new();
    for setting in help.join(" ").split("[env: ").skip(1) {
        let (name, rest) = setting.split_once(']').unwrap();
        in_help.insert(name.to_owned());
        if let Some(rest) = rest.strip_prefix(" [default: ") {
            let row = rows().find(|row| row.contains(&format!("`{name}`"))).expect(name);
            mentions(row, &[&format!("`{}`", rest.split(']').next().unwrap())]);
        }
    }
    let is_variable = |code: &&String| {
        code.contains('_') && code.chars().all(|it| it.is_ascii_uppercase() || it == '_')
    };
    let has_flag = |name: &&String| !page.text.contains(&format!("`{name}` (no flag)"));
    let on_page = page.inline_code.iter().filter(is_variable).filter(has_flag).cloned().collect();
    let on_one_side: Vec<_> = in_help.symmetric_difference(&on_page).collect();
    assert!(on_one_side.is_empty(), "only in the help, or only on the page: {on_one_side:?}");
}
