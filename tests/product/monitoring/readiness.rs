use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use url::Url;

use super::{scrape, split_world, until_scraped};
use crate::harness::{Client, Gate, Role, Say, World, brief, until};

#[cfg(unix)]
#[tokio::test]
async fn a_stopping_worker_is_alive_but_not_ready() {
    let mut world = split_world(&[]).await;
    let gate = Gate::default();
    world.model.says(Role::Draft, [Say::good_draft().after(&gate)]);
    world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Draft, 1).await;
    let worker = world.processes.pop().unwrap();
    let probe = Client::at(&worker.url, "");
    until("it is ready", async || probe.get("/readyz").await.status == 200).await;

    worker.signal("TERM");
    until("it is not ready", async || probe.get("/readyz").await.status == 503).await;
    assert_eq!(probe.get("/readyz").await.refused(503, "not_ready"), "This process is stopping.");
    probe.get("/healthz").await.expect(200);
    gate.open();
    worker.until_ended_well().await;
}

/// Routes a setting's server through a relay. While the result holds `true`, the relay passes
/// nothing on and closes nothing, as a frozen server would.
async fn freezable(world: &mut World, setting: &str) -> watch::Sender<bool> {
    let mut url = Url::parse(&world.store.env[setting]).unwrap();
    let server = url.socket_addrs(|| None).unwrap()[0];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    world.store.env.insert(setting.to_owned(), url.into());
    let (freeze, frozen) = watch::channel(false);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut frozen = frozen.clone();
            tokio::spawn(async move {
                let mut server = TcpStream::connect(server).await.unwrap();
                let mut relay = Box::pin(tokio::io::copy_bidirectional(&mut client, &mut server));
                while frozen.wait_for(|frozen| !frozen).await.is_ok() {
                    tokio::select! {
                        _ = &mut relay => break,
                        _ = frozen.changed() => {}
                    }
                }
            });
        }
    });
    freeze
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis; .ci/run includes it"]
async fn a_dependency_that_hangs_is_named_and_holds_up_no_probe_or_scrape() {
    let mut world = World::new().await;
    let direct = world.store.env.clone();
    let database = freezable(&mut world, "TOOLSMITH_DATABASE_URL").await;
    let redis = freezable(&mut world, "TOOLSMITH_REDIS_URL").await;
    world.start().await;
    world.store.env = direct;

    for (name, freeze) in [("database", &database), ("redis", &redis)] {
        freeze.send_replace(true);
        for process in &world.processes {
            let probe = Client::at(&process.url, "");
            // Less than the libraries' own timeouts, so that they cannot be what answers.
            let answer = tokio::time::timeout(Duration::from_secs(9), probe.get("/readyz")).await;
            assert_eq!(
                answer.unwrap().refused(503, "not_ready"),
                format!("No answer from: {name}.")
            );
            probe.get("/healthz").await.expect(200);
            probe.get("/readyz?without=redis").await.expect(if name == "redis" {
                200
            } else {
                503
            });
            let down = format!(r#"toolsmith_dependency_up{{dependency="{name}"}}"#);
            until_scraped(process, &[(&down, 0.)]).await;
        }
        let scraped = scrape(&world.processes[0]).await;
        assert_eq!(scraped.contains_key("toolsmith_builds_waiting"), name != "database");

        freeze.send_replace(false);
        for process in &world.processes {
            let probe = Client::at(&process.url, "");
            until("it is ready again", async || probe.get("/readyz").await.status == 200).await;
        }
    }
}
