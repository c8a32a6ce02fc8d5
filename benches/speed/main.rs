//! Times Toolsmith beside its peers, and prints Markdown tables. It reads `/proc`, so it needs Linux.
//!
//! `cargo bench --workspace --bench speed [-- NAME…]`, or `cargo test` in place of `cargo bench`
//! for a debug build. With the tests' fleet variables set, it runs on PostgreSQL and Redis.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/product/harness/mod.rs"]
mod harness;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/product/mcp/client.rs"]
mod mcp;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/product/console/visitor.rs"]
mod visitor;

mod history;
mod load;
mod machine;
mod peers;
mod table;
mod timings;
mod upstream;
mod workspace;

mod build;
mod calls;
mod fleet;
mod javascript;
mod memory;
mod pages;
mod spec;
mod spin;
mod start;
mod wide;

use std::process::ExitCode;
use std::time::Instant;

use futures::future::LocalBoxFuture;

// As in the binary, for what is timed in this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Benchmark = (&'static str, fn() -> LocalBoxFuture<'static, ()>);

const BENCHMARKS: &[Benchmark] = &[
    ("calls", || Box::pin(calls::run())),
    ("javascript", || Box::pin(javascript::run())),
    ("spec", || Box::pin(spec::run())),
    ("build", || Box::pin(build::run())),
    ("start", || Box::pin(start::run())),
    ("spin", || Box::pin(spin::run())),
    ("pages", || Box::pin(pages::run())),
    ("wide", || Box::pin(wide::run())),
    ("memory", || Box::pin(memory::run())),
    ("fleet-memory", || Box::pin(fleet::memory::run())),
    ("fleet-latency", || Box::pin(fleet::latency::run())),
    ("fleet-scaling", || Box::pin(fleet::scaling::run())),
    ("fleet-streams", || Box::pin(fleet::streams::run())),
    ("fleet-costs", || Box::pin(fleet::backlog::run(&[2000]))),
    ("fleet-backlog", || Box::pin(fleet::backlog::run(&[5000, 50_000]))),
];

/// These take many minutes.
const ONLY_BY_NAME: &[&str] = &["memory", fleet::NAME];

/// A name stands for its own benchmark, and for all that begin with it and a dash.
fn covers(name: &str, benchmark: &str) -> bool {
    benchmark == name || benchmark.split('-').next() == Some(name)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    sandbox::install_tls();
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    if flags == [upstream::FLAG] {
        upstream::serve().await;
    }
    let known: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(name) = names.iter().find(|name| !known.iter().any(|it| covers(name, it))) {
        eprintln!("There is no benchmark `{name}`. There are: {}.", known.join(", "));
        return ExitCode::FAILURE;
    }
    // Only `cargo bench` passes this, so `cargo test --all-targets` runs nothing.
    let runs_defaults = names.is_empty() && flags.iter().any(|flag| flag == "--bench");

    println!("{}", machine::description());
    for (name, run) in BENCHMARKS {
        let is_default = runs_defaults && !ONLY_BY_NAME.iter().any(|it| covers(it, name));
        if is_default || names.iter().any(|it| covers(it, name)) {
            if covers(fleet::NAME, name) && !fleet::is_at_hand() {
                fleet::run_beside_throwaway_servers(name);
                continue;
            }
            let began = Instant::now();
            run().await;
            eprintln!("`{name}` took {:.0?}.", began.elapsed());
        }
    }
    ExitCode::SUCCESS
}
