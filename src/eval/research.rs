//! Research alone: does it name every operation that a query needs?

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use shared::Money;
use shared::spec::Spec;
use worker::{ModelSettings, Models};

use super::Arguments;
use crate::input;
use crate::output::Stream::Stdout;
use crate::output::print_json;

#[derive(Deserialize)]
struct Query {
    spec: String,
    query: String,
    operations: Vec<String>,
}

#[derive(Serialize)]
struct Found<'a> {
    query: &'a str,
    read: Vec<String>,
    missed: Vec<&'a str>,
    input_tokens: i64,
    cost: Money,
}

pub async fn run(model: &ModelSettings, arguments: &Arguments) -> anyhow::Result<bool> {
    let models = Models::new(model)?.context("there is no model")?;
    let mut specs = BTreeMap::new();
    for argument in &arguments.spec {
        let (name, path) = argument.split_once('=').context("--spec takes NAME=FILE")?;
        specs.insert(name, Spec::parse(&input::file(Path::new(path))?).context(path.to_owned())?);
    }
    let mut queries: Vec<Query> = input::json_lines(&arguments.file)?;
    queries.retain(|query| specs.contains_key(query.spec.as_str()));
    ensure!(
        !queries.is_empty(),
        "no query in {} is about a spec given with --spec",
        arguments.file.display()
    );

    let results: Vec<_> = stream::iter(&queries)
        .map(|query| find(&models, &specs[query.spec.as_str()], query))
        .buffered(arguments.jobs.into())
        .try_collect()
        .await?;
    let complete = results.iter().filter(|found| found.missed.is_empty()).count();
    if arguments.json {
        print_json(
            &json!({"queries": results, "totals": {"queries": results.len(), "complete": complete}}),
        );
    } else {
        print(&results, complete);
    }
    Ok(complete == results.len())
}

async fn find<'a>(models: &Models, spec: &Spec, query: &'a Query) -> anyhow::Result<Found<'a>> {
    let found = worker::find_operations(models, spec, &query.query).await;
    let (read, usage, cost) = found.map_err(|problem| anyhow!(problem.message))?;
    let was_read =
        |name: &&str| spec.find(name).is_some_and(|operation| read.contains(&operation.name()));
    let missed =
        query.operations.iter().map(String::as_str).filter(|name| !was_read(name)).collect();
    Ok(Found { query: &query.query, read, missed, input_tokens: usage.input_tokens, cost })
}

fn print(results: &[Found], complete: usize) {
    for Found { query, read, missed, .. } in results.iter().filter(|found| !found.missed.is_empty())
    {
        let (missed, read) = (missed.join(", "), read.join(", "));
        Stdout.lines(&format!("{query}\n    missed {missed}\n    read   {read}"));
    }
    let count = results.len();
    let mean_read =
        results.iter().map(|found| found.read.len()).sum::<usize>() as f64 / count as f64;
    let mean_tokens = results.iter().map(|found| found.input_tokens).sum::<i64>() / count as i64;
    let cost: Money = results.iter().map(|found| found.cost).sum();
    Stdout.lines(&format!(
        "\nEvery needed operation was found for {complete} of {count} queries.\n\
         On average {mean_read:.1} operations were read, from {mean_tokens} tokens in. ${cost} in all."
    ));
}
