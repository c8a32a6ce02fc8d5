//! The domain, opened in the test's own process, for what REST does not offer.

use clap::Parser;
use shared::App;
use shared::agents::Caller;
use shared::config::Settings;

use super::{Client, World};

const SHARED_SETTINGS: [&str; 5] =
    ["data-dir", "database-url", "redis-url", "secret-key", "allow-private"];

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    settings: Settings,
}

impl World {
    /// One more process on the same store, and `client` as its caller.
    pub async fn in_this_process(&self, client: &Client) -> (App, Caller) {
        let flags = SHARED_SETTINGS.iter().filter_map(|flag| {
            let name = format!("TOOLSMITH_{}", flag.to_uppercase().replace('-', "_"));
            self.store.env.get(&name).map(|value| format!("--{flag}={value}"))
        });
        let flags = Flags::parse_from(["toolsmith".to_owned()].into_iter().chain(flags));
        let app = App::open(flags.settings).await.unwrap();
        let caller = Caller::authenticate(&app, &client.api_key).await.unwrap();
        (app, caller)
    }
}
