//! A first attempt made from the operation that the brief names, with no model.

use serde_json::json;
use shared::actions::{Definition, NewAction, TestCase, schema};
use shared::{Error, Result, blocking};

use crate::draft::{self, Written};
use crate::job::{Job, Report, stop};
use crate::progress::{Next, sentence};

const MODEL_REQUIRED: &str = "model_required";
const NO_MODEL: &str = "No model is configured, so only a brief that names its `operation`, with \
                        an `example_input` that fits it, can be built. The operator sets one with \
                        OPENAI_API_KEY or OPENAI_BASE_URL.";

pub async fn run(job: &mut Job<'_>) -> Result<Report> {
    let name = job.brief.operation.clone().unwrap_or_default();
    let input = draft::example(job).cloned().unwrap_or_else(|| json!({}));
    let compiled = match compile(job, &name).await {
        Ok(tool) => schema::check_input(job.app, &tool.definition.input_schema, &input)
            .map(|()| tool)
            .map_err(|error| ("does not take `example_input`", error)),
        Err(error) => Err(("does not compile to a tool", error)),
    };
    match compiled {
        Ok(tool) => {
            let detail = json!({"draft": tool});
            job.progress.written = Some(Written::of(&tool.definition, tool.key.as_deref()));
            job.progress.accept(tool, vec![TestCase { input, fails: false }]);
            Ok(Report::passed(format!("Compiled {name} from the spec")).with(detail))
        }
        Err((what, error)) => {
            let why = sentence(&error.into_problem()?.message);
            let why = format!("{name} {what}. {why}");
            if job.worker.models.is_none() {
                return Err(stop(MODEL_REQUIRED, format!("{why} {NO_MODEL}")));
            }
            job.progress.next = Next::Research;
            Ok(Report::failed(why))
        }
    }
}

async fn compile(job: &Job<'_>, name: &str) -> Result<NewAction> {
    let gone = || stop("unknown_operation", "Its connection or its spec has changed.");
    let link = job.lease.links().await?.pop().ok_or_else(gone)?;
    let spec = link.revalidated_connector(job.app).await?.spec(job.app).await?.ok_or_else(gone)?;
    let name = name.to_owned();
    let compiled = blocking::run(move || Some(spec.compile(spec.find(&name)?))).await?;
    let compiled = compiled.ok_or_else(gone)?.map_err(|why| stop("invalid_operation", why))?;
    let key = job.brief.key.clone().unwrap_or_else(|| compiled.key.clone());
    let definition =
        Definition::compiled(link.key(), compiled, Some(job.brief.description.clone()));
    let definition = definition.checked(job.app, job.lease.workspace_id()).await?;
    Ok(NewAction { key: Some(key), definition })
}

pub fn model_required(more: &str) -> Error {
    stop(MODEL_REQUIRED, format!("{NO_MODEL} {more}").trim_end())
}
