//! Finding the few lines of an API's description that the drafter needs.

mod api;
mod choice;
mod lookups;

use serde::{Deserialize, Serialize};
use serde_json::json;
use shared::Result;
use shared::connections::Link;

use api::Api;
pub use choice::{Choice, find_operations};
pub use lookups::{Lookups, look_up};

use crate::compile::model_required;
use crate::job::{Job, Report, stop};
use crate::model::{Prompt, Role};
use crate::progress::Next;
use crate::{prompt, reply, sources};

/// An API whose whole description is this short needs no research call.
const WHOLE_CHARS: usize = 4000;
const MAPS_CHARS: usize = 12_000;
const READING_CHARS: usize = 6000;
const MAX_SEARCHES: usize = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Excerpt {
    pub connector: String,
    pub name: String,
    pub text: String,
}

pub async fn run(job: &mut Job<'_>) -> Result<Report> {
    if job.worker.models.is_none() {
        return Err(model_required(&closest_operations(job).await?));
    }
    let links = job.lease.links().await?;
    // A tool is often rebuilt because its API has changed.
    for link in links.iter().filter(|_| job.earlier.is_some()) {
        shared::documents::expire(job.app, link).await?;
    }
    let apis = open(job, links).await?;
    let (chosen, mut excerpts) = match &apis[..] {
        [api] => (vec![api], research_one(job, api).await?),
        _ => choose(job, &apis.iter().collect::<Vec<_>>()).await?,
    };
    excerpts.retain(|excerpt| !excerpt.text.is_empty());

    let names: Vec<_> = excerpts.iter().map(|excerpt| excerpt.name.as_str()).collect();
    let problems: Vec<_> = chosen.iter().flat_map(|api| &api.library.problems).cloned().collect();
    let read = match names[..] {
        [] => "Found nothing to read, so the draft rests on the brief".to_owned(),
        _ => format!("Read {}", names.join(", ")),
    };
    let report = Report::passed([&[read], &problems[..]].concat().join(". "));
    let report = report.with(json!({"read": names, "problems": problems}));
    job.progress.connectors = chosen.iter().map(|api| api.link.key().to_owned()).collect();
    job.progress.reference = excerpts;
    job.progress.next = Next::Draft;
    Ok(report)
}

async fn open(job: &Job<'_>, links: Vec<Link>) -> Result<Vec<Api>> {
    if links.is_empty() {
        return Err(stop(
            "connection_removed",
            "The connection that this build was to use is gone.",
        ));
    }
    let opening = links
        .into_iter()
        .map(|link| async move { Ok(Api { library: sources::open(job.app, &link).await?, link }) });
    futures::future::try_join_all(opening).await
}

/// Makes no model call where the brief names what to read, or where there is little to read.
async fn research_one(job: &mut Job<'_>, api: &Api) -> Result<Vec<Excerpt>> {
    if api.library.sources.is_empty() {
        return search_the_web(job, api).await;
    }
    if let Some(excerpts) = api.whole(WHOLE_CHARS).await? {
        return Ok(excerpts);
    }
    let said = format!("{}\n{}", job.brief.description, job.brief.context.as_deref().unwrap_or(""));
    let named: Vec<_> =
        job.brief.operation.clone().into_iter().chain(api.named_in(said).await?).collect();
    match api.read(&named, READING_CHARS).await? {
        excerpts if excerpts.is_empty() || job.earlier.is_some() => {
            Ok(choose(job, &[api]).await?.1)
        }
        excerpts => Ok(excerpts),
    }
}

/// One small call reads the maps, and names the APIs to use and what to read of each.
async fn choose<'a>(job: &mut Job<'_>, apis: &[&'a Api]) -> Result<(Vec<&'a Api>, Vec<Excerpt>)> {
    let topic = job.requests().join("\n");
    let mut maps = String::new();
    for api in apis {
        maps += &prompt::api(&api.link, &api.map(&topic, MAPS_CHARS / apis.len()).await?);
    }
    let reply = job.ask(choice::prompt(maps + &prompt::brief(job))).await?;
    let mut choice = Choice::read(&reply.text);
    if let [api] = apis {
        choice.assign_all_to(api.link.key());
    }
    for operation in job.earlier.iter().flat_map(|(tool, _)| tool.operations.iter().flatten()) {
        let connector = operation.connector.as_deref().unwrap_or_default();
        choice.add(connector, format!("{} {}", operation.method, operation.path));
    }

    let mut chosen: Vec<_> =
        apis.iter().copied().filter(|api| choice.of(api.link.key()).is_some()).collect();
    if chosen.is_empty() || job.earlier.is_some() {
        chosen = apis.to_vec();
    }
    let room = READING_CHARS / chosen.len().min(2);
    let mut excerpts = Vec::new();
    for api in &chosen {
        let read = api.read(choice.of(api.link.key()).unwrap_or_default(), room).await?;
        excerpts.extend(if read.is_empty() { api.search(&topic, room / 2).await? } else { read });
    }
    Ok((chosen, excerpts))
}

/// Only for an API that nothing describes, and without a rebuild's feedback, which may quote a
/// response. So no fetched or live text is in the prompt that words the search.
async fn search_the_web(job: &mut Job<'_>, api: &Api) -> Result<Vec<Excerpt>> {
    let Some(engine) = &job.app.search_engine else { return Ok(Vec::new()) };
    let user = prompt::api(&api.link, "No documentation.")
        + &prompt::section("brief", &job.requests()[0])
        + &prompt::section("context", job.context().unwrap_or_default());
    let system = include_str!("../../prompts/research_web.md");
    let reply = job.ask(Prompt { role: Role::Light, system, user }).await?;
    let asked = reply::field(&reply.text, "web");
    let mut excerpts = Vec::new();
    for query in choice::strings(&asked).into_iter().take(MAX_SEARCHES) {
        let found =
            crate::sources::search_and_read(job.app, engine, &query, READING_CHARS / MAX_SEARCHES)
                .await;
        let text = found.unwrap_or_else(|failure| failure);
        excerpts.push(api.excerpt(format!("the web on \"{query}\""), text));
    }
    Ok(excerpts)
}

async fn closest_operations(job: &Job<'_>) -> Result<String> {
    let mut names = Vec::new();
    for link in job.lease.links().await? {
        let Some(spec) = link.connector.spec(job.app).await? else { continue };
        names.extend(spec.closest(&job.brief.description).await?);
    }
    Ok(if names.is_empty() {
        String::new()
    } else {
        format!("The closest operations: {}.", names.join(", "))
    })
}
