//! Checks of this process's own settings: the model, the store and Redis.

use anyhow::ensure;
use shared::agents::Caller;
use shared::config::{Settings, given};
use shared::workspaces::FIRST_WORKSPACE;
use shared::{App, readiness};
use worker::{ModelCheck, ModelSettings, Models};

use super::finding::{Finding, Findings};
use crate::session::open_existing;

pub async fn check_models(settings: &ModelSettings, findings: &mut Findings) {
    let models = match Models::new(settings) {
        Ok(Some(models)) => models,
        Ok(None) => {
            let fix = "Set OPENAI_API_KEY or, for another OpenAI-compatible server, \
                       OPENAI_BASE_URL, TOOLSMITH_MODEL and TOOLSMITH_MODEL_PRICE.";
            let message = "None is set, so only named operations are built.";
            return findings.add(Finding::warning("model", message, fix));
        }
        Err(why) => {
            let fix = "Correct that setting. No worker starts until then.";
            return findings.add(Finding::failed("model", &format!("{why:#}"), fix));
        }
    };
    for ModelCheck { name, price, reply } in models.check().await {
        findings.add(match reply {
            Ok(true) => Finding::ok("model", &format!("`{name}` answers, and states its usage.")),
            Ok(false) => Finding::warning(
                "model",
                &format!("`{name}` answers without its usage, so costs are estimated."),
                "Use a server that honours `stream_options.include_usage`.",
            ),
            Err(why) => {
                let fix = "Check OPENAI_BASE_URL (it usually ends in /v1), OPENAI_API_KEY and \
                           the model's name.";
                Finding::failed("model", &format!("`{name}`: {why}"), fix)
            }
        });
        findings.add(Finding::ok("price", &format!("`{name}` is metered at {price}.")));
    }
}

/// Gives the store if it opens, even without Redis, so that the other checks go on.
pub async fn check_store(settings: Settings, findings: &mut Findings) -> Option<App> {
    let (place, fix) = match (given(&settings.database_url), settings.sqlite_file()) {
        (None, Ok(file)) => (
            format!("SQLite at {}", file.display()),
            match given(&settings.secret_key) {
                None if file.exists() && !file.with_file_name("secret.key").exists() => {
                    "Put back the secret.key that the store was made with, or set TOOLSMITH_SECRET_KEY."
                }
                _ => {
                    "Check TOOLSMITH_DATA_DIR and the secret key, and that this user may write there."
                }
            },
        ),
        _ => (
            "PostgreSQL".to_owned(),
            "Check TOOLSMITH_DATABASE_URL and TOOLSMITH_SECRET_KEY, and that PostgreSQL runs.",
        ),
    };
    let app = match open_existing(Settings { redis_url: None, ..settings.clone() }).await {
        Ok(app) => app,
        Err(why) => {
            findings.add(Finding::failed("store", &format!("{why:#}"), fix));
            return None;
        }
    };
    if Caller::owner_of(&app, FIRST_WORKSPACE).await.is_err() {
        findings.add(Finding::failed(
            "store",
            &format!("{place} is empty."),
            "Run `toolsmith init`.",
        ));
        app.close().await;
        return None;
    }
    findings.add(Finding::ok("store", &format!("{place} is up to date, and the secret key fits.")));
    if given(&settings.redis_url).is_none() {
        if given(&settings.database_url).is_some() {
            let message = "There is none, so processes hear of each other's work only by polling.";
            findings.add(Finding::warning("redis", message, "Set TOOLSMITH_REDIS_URL."));
        }
        return Some(app);
    }
    match with_redis(settings).await {
        Ok(with_redis) => {
            findings.add(Finding::ok("redis", "It answers."));
            app.close().await;
            Some(with_redis)
        }
        Err(why) => {
            let fix = "Check TOOLSMITH_REDIS_URL, and that Redis runs.";
            findings.add(Finding::failed("redis", &format!("{why:#}"), fix));
            Some(app)
        }
    }
}

async fn with_redis(settings: Settings) -> anyhow::Result<App> {
    let app = App::open(settings).await?;
    let answers = readiness::check(&app, true).await.iter().all(|dependency| dependency.answers);
    ensure!(answers, "Nothing answers at TOOLSMITH_REDIS_URL.");
    Ok(app)
}
