//! One who orders a build and follows it to its end, whatever fails on the way.

use std::time::Duration;

use fastrand::Rng;
use futures::{StreamExt, TryStreamExt};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::fleet::Fleet;
use crate::harness::{Client, StoredEvent, brief_called};

/// No run of faults holds one build up for this long.
const PATIENCE: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_millis(100);

/// What the customer did and saw.
pub struct Receipt {
    pub number: usize,
    pub id: String,
    pub asked_to_cancel: bool,
    pub events: Vec<StoredEvent>,
    pub reconnections: usize,
}

pub async fn order(fleet: &Fleet, number: usize, mut random: Rng, cancels: bool) -> Receipt {
    let ordering = async {
        let create = |client: &Client| {
            let request = client.request(Method::POST, "/v1/builds").json(&brief_called(number));
            request.header("idempotency-key", number)
        };
        let id =
            insist(fleet, number, &mut random, create).await["id"].as_str().unwrap().to_owned();
        let mut own_random = random.fork();
        let cancel = async {
            if cancels {
                sleep(Duration::from_millis(own_random.u64(..1500))).await;
                let path = format!("/v1/builds/{id}/cancel");
                insist(fleet, number, &mut own_random, |client| {
                    client.request(Method::POST, &path)
                })
                .await;
            }
        };
        let ((events, reconnections), ()) =
            tokio::join!(follow(fleet, number, &id, &mut random), cancel);
        Receipt { number, id, asked_to_cancel: cancels, events, reconnections }
    };
    timeout(PATIENCE, ordering).await.unwrap_or_else(|_| panic!("build {number} never ended"))
}

/// Repeats a request until it is answered. It is never refused.
async fn insist(
    fleet: &Fleet,
    number: usize,
    random: &mut Rng,
    request: impl Fn(&Client) -> RequestBuilder,
) -> Value {
    loop {
        if let Ok(response) = request(&fleet.client(number, random).await).send().await {
            let status = response.status();
            assert!(!status.is_client_error(), "build {number}: {:?}", response.text().await);
            if let (true, Ok(body)) = (status.is_success(), response.json().await) {
                return body;
            }
        }
        sleep(PAUSE).await;
    }
}

/// Also hangs up now and then of its own accord.
async fn follow(
    fleet: &Fleet,
    number: usize,
    id: &str,
    random: &mut Rng,
) -> (Vec<StoredEvent>, usize) {
    let (mut events, mut reconnections) = (Vec::<StoredEvent>::new(), 0);
    loop {
        let last_seen = events.last().map_or(0, |event| event.id);
        match fleet.client(number, random).await.events(id, last_seen).await {
            Ok(stream) => {
                let mut stream = stream.take(random.usize(1..30));
                while let Ok(Some(event)) = stream.try_next().await {
                    events.push(event);
                }
            }
            Err(_) => sleep(PAUSE).await,
        }
        if events.iter().any(|event| event.name == "settled") {
            return (events, reconnections);
        }
        reconnections += 1;
    }
}
