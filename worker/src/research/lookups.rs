//! What the drafter may ask for before it writes: more of the description, or a look at the API.

use sandbox::Implementation;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shared::Result;
use shared::actions::Definition;

use super::choice::{MAX_NAMES, strings};
use super::{Api, Excerpt, MAPS_CHARS, READING_CHARS, open};
use crate::job::{Job, Report};
use crate::progress::Next;
use crate::reply;
use crate::test::evidence;

const MAX_EACH: usize = 3;
const FOUND_CHARS: usize = 1500;
/// Past this the oldest excerpts go, so that asking for more cannot grow the prompt for ever.
const REFERENCE_CHARS: usize = 20_000;
const PROBE: &str = "export default async function ({ path }) { await fetch(path); }";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lookups {
    read: Vec<String>,
    search: Vec<String>,
    get: Vec<String>,
    map: bool,
}

impl Lookups {
    /// `None` if nothing is asked for. Names given by themselves are to be read.
    pub fn read(need: &Value) -> Option<Self> {
        let few = |given, most| strings(given).into_iter().take(most).collect();
        Some(Self {
            read: few(need.get("read").unwrap_or(need), MAX_NAMES),
            search: few(&need["search"], MAX_EACH),
            get: few(&need["get"], MAX_EACH),
            map: reply::boolean(&need["map"]) == Some(true),
        })
        .filter(|asked| *asked != Self::default())
    }
}

pub async fn look_up(job: &mut Job<'_>, asked: &Lookups) -> Result<Report> {
    let mut links = job.lease.links().await?;
    links.retain(|link| job.progress.connectors.iter().any(|key| key == link.key()));
    let apis = open(job, links).await?;
    let mut found = Vec::new();
    for api in &apis {
        found.extend(api.read(&asked.read, READING_CHARS).await?);
        for query in &asked.search {
            found.extend(api.search(query, FOUND_CHARS).await?);
        }
        if asked.map && !api.library.sources.is_empty() {
            let map = api.map(&job.requests().join("\n"), MAPS_CHARS / apis.len()).await?;
            found.push(api.excerpt("the map".to_owned(), map));
        }
    }
    for request in &asked.get {
        found.push(probe(job, &apis, request).await?);
    }
    let missed =
        asked.read.iter().filter(|name| found.iter().all(|excerpt| excerpt.name != **name));
    let missed: Vec<_> = missed.cloned().collect();
    if found.is_empty() || !missed.is_empty() {
        let text = format!("Nothing more was found for {}", json!([missed, asked.search]));
        found.push(apis[0].excerpt("nothing for some of it".to_owned(), text));
    }

    let names: Vec<_> = found.iter().map(|excerpt| excerpt.name.clone()).collect();
    let reference = &mut job.progress.reference;
    reference.retain(|old| found.iter().all(|new| new.text != old.text));
    reference.extend(found);
    while reference.iter().map(|excerpt| excerpt.text.len()).sum::<usize>() > REFERENCE_CHARS {
        reference.remove(0);
    }
    job.progress.next = Next::Draft;
    Ok(Report::passed(format!("Read {}", names.join(", "))).with(json!({"read": names})))
}

/// A GET through the pipeline, as a read-only tool. With several APIs, a key may precede the path.
async fn probe(job: &Job<'_>, apis: &[Api], request: &str) -> Result<Excerpt> {
    let request = request.trim_start_matches("GET ");
    let keyed = |api: &Api| request.strip_prefix(&format!("{} ", api.link.key()));
    let (api, path) =
        apis.iter().find_map(|api| Some((api, keyed(api)?))).unwrap_or((&apis[0], request));
    let path = path.trim_start_matches("GET ");
    let path = path.strip_prefix(api.link.base_url().trim_end_matches('/')).unwrap_or(path);
    let path =
        if path.starts_with('/') || path.starts_with("http") { path } else { &format!("/{path}") };
    let tool = Definition {
        connector: api.link.key().to_owned(),
        title: None,
        description: String::new(),
        trigger_examples: Vec::new(),
        input_schema: json!({"type": "object"}),
        output_schema: None,
        implementation: Implementation::Javascript { code: PROBE.to_owned() },
        operations: None,
        read_only: Some(true),
    };
    let outcome = job.lease.live_test(&tool, json!({"path": path}), job.progress.attempt).await?;
    let text = match (outcome.requests.last(), &outcome.result) {
        (Some(answered), Ok(_)) => {
            evidence::exchange(answered, std::slice::from_ref(&api.link), "", FOUND_CHARS)
        }
        (_, result) => {
            format!("GET {path} failed: {}", result.as_ref().err().map_or("", |why| &why.message))
        }
    };
    Ok(api.excerpt(format!("a live GET {path}"), text))
}
