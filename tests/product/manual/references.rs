//! Whatever a page names exists: other pages, files and commands.

use std::path::Path;
use std::process::Command;

use super::page::{Page, ROOT};

#[test]
fn links_and_anchors_resolve() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = match file {
                "" => page.path.clone(),
                _ => page.path.parent().unwrap().join(file),
            };
            let resolves = Path::new(ROOT).join(&path).exists()
                && (anchor.is_empty() || Page::read(path).anchors.iter().any(|it| it == anchor));
            if !resolves {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = Page::read("README.md");
    for Page { path, .. } in Page::all().iter().filter(|page| page.path != readme.path) {
        assert!(readme.links.iter().any(|link| path == Path::new(link)), "{path:?}");
    }
}

#[test]
fn paths_into_the_repository_exist() {
    let is_in_repository = |word: &&str| {
        let folder = word.split_once('/').map_or("", |(folder, _)| folder);
        let is_made_or_many = word.contains("target") || word.contains('*');
        !is_made_or_many && !["", "."].contains(&folder) && Path::new(ROOT).join(folder).is_dir()
    };
    let mut missing = Vec::new();
    for page in Page::all() {
        let snippets = page.snippets().join(" ");
        let paths = snippets.split_whitespace().filter(is_in_repository);
        let absent = paths.filter(|path| !Path::new(ROOT).join(path).exists());
        missing.extend(absent.map(|path| format!("{}: {path}", page.path.display())));
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn the_command_line_reads_every_command() {
    let scratch = tempfile::tempdir().unwrap();
    let mut refused = Vec::new();
    for page in Page::all() {
        for command in page.snippets().iter().filter(|it| it.starts_with("toolsmith ")) {
            // Help comes last, so it is reached only if all before it can be read. Nothing is run.
            let script = format!("toolsmith() {{ \"$0\" \"$@\" --help; }}\n{command}");
            let mut bash = Command::new("bash");
            bash.args(["-c", &script, env!("CARGO_BIN_EXE_toolsmith")]).current_dir(&scratch);
            let output = bash.output().unwrap();
            if !output.status.success() {
                let why = String::from_utf8_lossy(&output.stderr);
                refused.push(format!("{}: {command}: {why}", page.path.display()));
            }
        }
    }
    assert!(refused.is_empty(), "{refused:#?}");
}
