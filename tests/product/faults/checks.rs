//! What must be true of every build once the faults are over.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use serde_json::{Value, json};

use super::customer::Receipt;
use super::fleet::Fleet;
use super::script::{self, Sort};
use crate::harness::StoredEvent;

/// Gives the number of builds with each ending.
pub async fn everything(fleet: &Fleet, receipts: &[Receipt]) -> BTreeMap<String, usize> {
    fleet.assert_recovered().await;
    let (mut endings, mut random) = (BTreeMap::new(), fastrand::Rng::with_seed(0));
    let sent = fleet.shop.requests();
    for receipt in receipts {
        let client = fleet.client(receipt.number, &mut random).await;
        let build = client.get(&format!("/v1/builds/{}", receipt.id)).await.expect(200);
        let stored: Vec<_> =
            client.events(&receipt.id, 0).await.unwrap().try_collect().await.unwrap();
        check_stream(receipt, &stored, &build);
        check_steps(receipt, &build);
        check_writes(receipt, &sent, &build);
        *endings.entry(ending(receipt, &build).to_owned()).or_default() += 1;
    }

    let count = async |rows: &str| -> usize {
        fleet.store.sql(&format!("SELECT COUNT(*)::text FROM {rows}")).await[0].parse().unwrap()
    };
    for kind in ["hold", "settlement", "refund"] {
        assert_eq!(
            count(&format!("ledger WHERE kind = '{kind}'")).await,
            receipts.len(),
            "{kind}s"
        );
    }
    assert_eq!(count("action_versions").await, endings["succeeded"], "tools published");
    assert_eq!(count("workspaces WHERE held <> 0 OR open_builds <> 0").await, 0);
    assert_eq!(fleet.store.cli_json(&["audit"]).await["faults"], json!([]));
    endings
}

/// The reader got every event once and in order, and they tell of the build as it is.
fn check_stream(receipt: &Receipt, stored: &[StoredEvent], build: &Value) {
    let outline = |events: &[StoredEvent]| -> Vec<_> {
        events
            .iter()
            .map(|event| (event.id, event.name.clone(), event.data["step"].clone()))
            .collect()
    };
    assert_eq!(
        outline(&receipt.events),
        outline(stored),
        "the events read, and those stored: {build}"
    );
    assert!(stored.iter().zip(1..).all(|(event, id)| event.id == id), "{stored:?}");
    let [first, between @ .., last] = &receipt.events[..] else { panic!("{stored:?}") };
    assert_eq!([&first.name, &last.name], ["hold_placed", "settled"], "{build}");
    for field in ["status", "cost", "refund", "steps"] {
        assert_eq!(last.data[field], build[field], "{build}");
    }

    // A step may start again after a fault, but only the one that is due.
    let steps = build["steps"].as_array().unwrap();
    let mut finished = 0;
    for event in between {
        let due = steps.get(finished);
        if event.name == "step_finished" {
            assert_eq!(Some(&event.data["step"]), due, "{build}");
            finished += 1;
        } else {
            assert_eq!(event.name, "step_started", "{build}");
            let is_due =
                |due: &Value| ["kind", "attempt"].iter().all(|it| due[it] == event.data[it]);
            assert!(due.is_none_or(is_due), "a finished step started again: {event:?} in {build}");
        }
    }
    assert_eq!(finished, steps.len(), "{build}");
}

/// No step is there twice. The audit shows that the steps add up to the charge.
fn check_steps(receipt: &Receipt, build: &Value) {
    let (expected, cost) = Sort::of(receipt.number).success();
    let steps = build["steps"].as_array().unwrap();
    let taken: Vec<_> = steps.iter().map(|step| step["kind"].as_str().unwrap()).collect();
    assert!(expected.starts_with(&taken.join(" ")), "{build}");
    if build["status"] == "succeeded" {
        assert_eq!((&*taken.join(" "), &build["cost"]), (expected, &json!(cost)), "{build}");
    }
    if build["error"]["code"] == "model_unavailable" {
        assert_eq!(steps.last().unwrap()["cost"], "0.00", "{build}");
    }
}

/// A write may be listed that a crash kept from being sent, but never the other way round.
fn check_writes(receipt: &Receipt, sent: &[String], build: &Value) {
    let order = script::order(receipt.number);
    let times_sent = sent.iter().filter(|request| **request == order).count();
    let listed = build["writes"].as_array().unwrap().len();
    let least = Sort::of(receipt.number) == Sort::Writing && build["status"] == "succeeded";
    assert!(
        usize::from(least) <= times_sent && times_sent <= listed && listed <= 1,
        "sent {times_sent} times: {build}"
    );
}

fn ending<'a>(receipt: &Receipt, build: &'a Value) -> &'a str {
    let ending = build["error"]["code"].as_str().or(build["status"].as_str()).unwrap();
    let has_a_cause = match ending {
        "succeeded" | "model_unavailable" | "workers_lost" => true,
        "cancelled" => receipt.asked_to_cancel,
        "test_interrupted" => build["writes"] != json!([]),
        _ => false,
    };
    assert!(has_a_cause, "{build}");
    ending
}
