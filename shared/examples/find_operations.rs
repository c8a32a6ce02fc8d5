//! Measures keyword search: for how many queries is every needed operation among the first ten?

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use serde::Deserialize;
use shared::spec::Spec;

const LIMIT: usize = 10;

#[derive(Parser)]
struct Arguments {
    /// An API description
    spec: PathBuf,
    /// Lines such as {"query": "close a ticket", "operations": ["PATCH /issues/{id}"]}
    queries: PathBuf,
}

#[derive(Deserialize)]
struct Case {
    query: String,
    operations: Vec<String>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let spec = Spec::parse(&read(&arguments.spec)?)?;
    let (mut cases, mut complete) = (0, 0);
    for case in serde_json::Deserializer::from_str(&read(&arguments.queries)?).into_iter() {
        let Case { query, operations } = case?;
        let found = spec.search(&query, LIMIT);
        let mut missed = Vec::new();
        for name in operations {
            let needed =
                spec.find(&name).with_context(|| format!("the description has no `{name}`"))?;
            missed.extend((!found.contains(&needed)).then_some(name));
        }
        cases += 1;
        if missed.is_empty() {
            complete += 1;
        } else {
            println!("{query}\n  missed {}", missed.join(", "));
        }
    }
    println!("recall at {LIMIT}: {complete} of {cases}");
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
