//! A fleet of real processes under seeded faults. It needs PostgreSQL and `redis-server`.
//!
//! The seed fixes the faults and the builds, though not how they interleave. The long form is:
//!
//! ```sh
//! FAULT_RUN_BUILDS=2000 FAULT_RUN_FAULTS=200 FAULT_RUN_REDIS_AWAY_SECONDS=60 \
//!   FAULT_RUN_CUSTOMERS=80 FAULT_RUN_SEED=1 \
//!   .ci/with-fleet cargo test --release --workspace --test product faults::no_fault -- --ignored --show-output
//! ```
#![cfg(unix)]

mod checks;
mod customer;
mod fleet;
mod outages;
mod own_redis;
mod proxy;
mod script;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::future::join_all;
use tokio::time::sleep;

use crate::harness::until;
use customer::Receipt;
use fleet::{Blow, Fault, Fleet, PROCESSES};

const FAULTS_AT_ONCE: usize = 3;
const LEASE_SECONDS: u64 = 3;

/// Faults are dealt from this, shuffled, so that even a short run has every kind.
const DECK: [Fault; 18] = [
    Fault::Api(Blow::Killed),
    Fault::Api(Blow::Frozen),
    Fault::Api(Blow::Stopped),
    Fault::Worker(Blow::Killed),
    Fault::Worker(Blow::Killed),
    Fault::Worker(Blow::Frozen),
    Fault::Worker(Blow::Frozen),
    Fault::Worker(Blow::Frozen),
    Fault::Worker(Blow::Stopped),
    Fault::RedisFlushed,
    Fault::RedisRestarted,
    Fault::RedisFrozen,
    Fault::RedisAway,
    Fault::DatabaseCut,
    Fault::DatabaseAway,
    Fault::SessionsEnded,
    Fault::CommitsUnanswered,
    Fault::ModelDown,
];

fn setting(name: &str, default: usize) -> usize {
    std::env::var(format!("FAULT_RUN_{name}")).map_or(default, |value| value.parse().unwrap())
}

/// Each has one build under way at a time.
fn customers() -> usize {
    setting("CUSTOMERS", 30)
}

/// Keeps ordering builds while `goes_on`, and counts in `ended` those that have ended.
async fn trade(
    fleet: &Fleet,
    mut random: Rng,
    cancelled_share: f64,
    ended: &Cell<usize>,
    goes_on: impl Fn() -> bool,
) -> Vec<Receipt> {
    let (receipts, mut numbers) = (RefCell::new(Vec::new()), 0..);
    let next = RefCell::new(|| (numbers.next().unwrap(), random.fork()));
    let customer = async |_| {
        while goes_on() {
            let (number, mut random) = next.borrow_mut()();
            let cancels = random.f64() < cancelled_share;
            let receipt = customer::order(fleet, number, random, cancels).await;
            receipts.borrow_mut().push(receipt);
            ended.update(|ended| ended + 1);
        }
    };
    join_all((0..customers()).map(customer)).await;
    receipts.into_inner()
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis; .ci/run includes it"]
async fn no_fault_loses_a_cent_a_build_or_an_event() {
    let (least_builds, least_faults) = (setting("BUILDS", 60), setting("FAULTS", DECK.len()));
    let long_outage = Cell::new(Some(Duration::from_secs(setting("REDIS_AWAY_SECONDS", 5) as u64)));
    let mut random = Rng::with_seed(setting("SEED", 1) as u64);
    let fleet = Fleet::start(&LEASE_SECONDS.to_string()).await;
    let (began, ended, is_over) = (Instant::now(), Cell::new(0), Cell::new(false));
    let (deck, suffered) =
        (RefCell::new(Vec::new()), RefCell::new(BTreeMap::<Fault, usize>::new()));
    let faults_so_far = || suffered.borrow().values().sum::<usize>();

    let orders = random.fork();
    let deal = RefCell::new(|| {
        let mut deck = deck.borrow_mut();
        if deck.is_empty() {
            deck.extend(DECK);
            random.shuffle(&mut deck);
        }
        (deck.pop().unwrap(), random.fork())
    });
    let saboteur = async |_| {
        let has_had = |fault| suffered.borrow().contains_key(fault);
        while ended.get() < least_builds
            || faults_so_far() < least_faults
            || !DECK.iter().all(has_had)
        {
            let (fault, mut random) = deal.borrow_mut()();
            // From well within a lease to well past it.
            let usual = Duration::from_millis(random.u64(500..LEASE_SECONDS * 2000));
            let long = if fault == Fault::RedisAway { long_outage.take() } else { None };
            sleep(Duration::from_millis(random.u64(..1500))).await;
            let ended_before = ended.get();
            // A fault whose victim is taken is dropped, except for the long outage.
            let mut done = fleet.suffer(fault, long.unwrap_or(usual), &mut random).await;
            while let (None, Some(long)) = (done, long) {
                sleep(Duration::from_millis(50)).await;
                done = fleet.suffer(fault, long, &mut random).await;
            }
            if let Some(long) = long {
                println!(
                    "{} builds ended while Redis was away for {long:?}",
                    ended.get() - ended_before
                );
            }
            if done.is_some() {
                *suffered.borrow_mut().entry(fault).or_default() += 1;
            }
        }
    };
    let sabotage = async {
        join_all((0..FAULTS_AT_ONCE).map(saboteur)).await;
        is_over.set(true);
    };
    let (receipts, ()) =
        tokio::join!(trade(&fleet, orders, 0.1, &ended, || !is_over.get()), sabotage);

    let endings = checks::everything(&fleet, &receipts).await;
    let reconnections: usize = receipts.iter().map(|receipt| receipt.reconnections).sum();
    println!("{} builds in {:.0?}: {endings:?}", receipts.len(), began.elapsed());
    println!("{} faults: {:?}", faults_so_far(), suffered.borrow());
    println!("{reconnections} streams resumed");
    assert!(endings["succeeded"] > receipts.len() / 3, "{endings:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis; .ci/run includes it"]
async fn a_rolling_deploy_fails_no_build() {
    // A build that was not handed back would outlast the test.
    let fleet = Fleet::start("3600").await;
    let (ended, is_over) = (Cell::new(0), Cell::new(false));
    let deploy = async {
        for place in 0..PROCESSES {
            let before = ended.get();
            until("another build ends", async || ended.get() > before).await;
            fleet.strike(place, Blow::Stopped, Duration::ZERO).await.unwrap();
        }
        is_over.set(true);
    };
    let (receipts, ()) =
        tokio::join!(trade(&fleet, Rng::with_seed(1), 0.0, &ended, || !is_over.get()), deploy);

    let endings = checks::everything(&fleet, &receipts).await;
    assert_eq!(endings["succeeded"], receipts.len(), "{endings:?}");
}
