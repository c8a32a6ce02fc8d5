//! A build's events, as readers get them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Client, Gate, Role, Say, World, assert_ended, brief};

#[derive(Debug, Clone, PartialEq)]
struct Event {
    id: Option<usize>,
    name: String,
    data: Value,
}

/// Reads the wire itself, since an SSE client gives an event without an id the one before.
struct Reader {
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Reader {
    async fn open(client: &Client, build: &Value, last_seen: Option<usize>) -> Self {
        let path = format!("/v1/builds/{}/events", build["id"].as_str().unwrap());
        let request = client.request(Method::GET, &path);
        let request =
            last_seen.iter().fold(request, |request, id| request.header("last-event-id", *id));
        let response = request.send().await.unwrap().error_for_status().unwrap();
        Self { response, unread: Vec::new() }
    }

    async fn next(&mut self) -> Option<Event> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let block = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            let field = |name| block.lines().find_map(|line| line.strip_prefix(name));
            if let Some(name) = field("event: ") {
                let data = serde_json::from_str(field("data: ").unwrap()).unwrap();
                let id = field("id: ").map(|id| id.parse().unwrap());
                return Some(Event { id, name: name.to_owned(), data });
            }
        }
    }

    /// The stored events, until the stream ends.
    async fn rest(mut self) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.extend(event.id.map(|_| event));
        }
        events
    }
}

#[tokio::test]
async fn every_reader_gets_every_event_once_and_in_order() {
    let world = World::new().await;
    let gate = Gate::default();
    // Far more pieces than a reader's buffer holds.
    let pieces = vec![json!({"choices": [{"delta": {"content": "Hm. "}}]}); 1000];
    world.model.says(Role::Draft, [Say::Chunks(pieces).after(&gate), Say::good_draft()]);
    let accepted = world.admin.start_build(brief()).await;
    let open = |last_seen| Reader::open(&world.admin, &accepted, last_seen);
    let (slow, mut dropping) = (open(None).await, open(None).await);
    let before_the_drop = vec![dropping.next().await.unwrap(), dropping.next().await.unwrap()];
    drop(dropping);
    let reconnected = open(before_the_drop[1].id).await;
    gate.open();
    let after_the_drop = reconnected.rest().await;
    let build = world.admin.settled(&accepted).await;

    let all = open(None).await.rest().await;
    assert!(all.iter().zip(1..).all(|(event, id)| event.id == Some(id)), "{all:?}");
    assert_eq!([before_the_drop, after_the_drop].concat(), all);
    assert_eq!(slow.rest().await, all);
    assert_eq!(open(Some(all.len() - 1)).await.rest().await, all[all.len() - 1..]);
    assert_eq!(open(Some(all.len())).await.rest().await, []);

    let last = all.last().unwrap();
    assert_eq!([&all[0].name, &last.name], ["hold_placed", "settled"]);
    assert_ended(&last.data, "succeeded", build["cost"].as_str().unwrap());
    let finished: Vec<_> = all.iter().filter(|event| event.name == "step_finished").collect();
    let steps: Vec<_> = finished.iter().map(|event| &event.data["step"]).collect();
    assert_eq!(json!(steps), build["steps"]);
    assert_eq!(finished.last().unwrap().data["total"], build["cost"]);
}

#[tokio::test]
async fn pieces_of_a_draft_have_no_id_and_are_not_stored() {
    let world = World::new().await;
    let gate = Gate::default();
    let begun = Say::Stall(vec![json!({"choices": [{"delta": {"content": "Two\n\nlines"}}]})]);
    world.model.says(Role::Draft, [begun.after(&gate)]);
    let accepted = world.admin.start_build(brief()).await;
    let mut live = Reader::open(&world.admin, &accepted, None).await;
    gate.open();
    let piece = loop {
        match live.next().await.unwrap() {
            event if event.name == "draft_piece" => break event,
            _ => {}
        }
    };
    assert_eq!((piece.id, piece.data), (None, json!({"attempt": 1, "text": "Two\n\nlines"})));

    world.admin.cancel(&accepted).await;
    let mut late = Reader::open(&world.admin, &accepted, None).await;
    while let Some(event) = late.next().await {
        assert_ne!(event.name, "draft_piece");
    }
    assert_eq!(live.rest().await.pop().unwrap().data["status"], "cancelled");
}
