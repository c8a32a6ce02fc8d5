//! The sandbox alone, beside isolated-vm. Each run is in a fresh instance, from cached bytecode,
//! and makes one request to the upstream.

use std::path::Path;
use std::time::Duration;

use sandbox::{Allowed, Credentials, Egress, Implementation, Job, Limits, Sandbox, Target, Writes};
use serde_json::{Value, json};

use crate::harness::TOKEN;
use crate::table::{self, speedup, time};
use crate::timings::Timings;
use crate::upstream::{self, FEW_ISSUES, MANY_ISSUES};
use crate::{machine, peers};

struct Work {
    name: &'static str,
    code: &'static str,
    input: Value,
    runs: u32,
}

struct Measured {
    output: Value,
    wall: Timings,
    cpu: Duration,
}

pub async fn run() {
    let upstream = upstream::start().await;
    let works = [
        Work {
            name: "A 20-line tool",
            code: include_str!("peers/summarise.js"),
            input: json!({"count": FEW_ISSUES, "state": "open"}),
            runs: 2000,
        },
        Work {
            name: "Parse and map 5 MB",
            code: include_str!("peers/shorten.js"),
            input: json!({"count": MANY_ISSUES}),
            runs: 30,
        },
    ];
    table::heading(
        "A fresh sandbox run",
        &["Work", "CPU", "Wall p50", "isolated-vm: CPU", "Wall p50", "Against isolated-vm"],
    );
    for work in works {
        let peers = in_isolates(&work, &upstream.url);
        let ours = in_the_sandbox(&work, &upstream.url).await;
        assert_eq!(ours.output, peers.output);
        table::row(&[
            &work.name,
            &time(ours.cpu),
            &time(ours.wall.median()),
            &time(peers.cpu),
            &time(peers.wall.median()),
            &speedup(ours.cpu, peers.cpu),
        ]);
    }
}

async fn in_the_sandbox(work: &Work, base_url: &str) -> Measured {
    let address = base_url.trim_start_matches("http://").parse().unwrap();
    let egress = Egress::new(Allowed { sockets: vec![address], ..Allowed::default() }).unwrap();
    let sandbox = Sandbox::new(egress, Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("engine")));
    let target = Target {
        connector: "shop".into(),
        base_url: base_url.parse().unwrap(),
        credentials: Credentials::default().with_bearer(TOKEN),
        read_operations: Vec::new(),
        graphql_url: None,
        extra_origins: Vec::new(),
    };
    let mut output = Value::Null;
    let mut run = async |_| {
        let job = Job {
            implementation: Implementation::Javascript { code: work.code.into() }.into(),
            input: work.input.clone(),
            targets: vec![target.clone().into()],
            operations: None,
            writes: Writes::Allowed,
            limits: Limits::default(),
            seed: None,
        };
        output = sandbox.run(job).await.unwrap().result.unwrap();
    };
    Timings::of(work.runs / 10, &mut run).await;
    let cpu_before = machine::cpu_time(std::process::id());
    let wall = Timings::of(work.runs, &mut run).await;
    let cpu = (machine::cpu_time(std::process::id()) - cpu_before) / work.runs;
    Measured { output, wall, cpu }
}

fn in_isolates(work: &Work, base_url: &str) -> Measured {
    let mut peer = peers::isolated_vm();
    peer.args([work.code, &work.input.to_string(), base_url, TOKEN]);
    let report = peers::report(peer.args([work.runs / 10, work.runs].map(|it| it.to_string())));
    Measured {
        output: report["output"].clone(),
        wall: report["wallSeconds"].as_array().unwrap().iter().map(peers::seconds).collect(),
        cpu: peers::seconds(&report["cpuSeconds"]) / work.runs,
    }
}
