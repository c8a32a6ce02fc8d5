//! What the kernel says of the hardware and of a process.

use std::fs::read_to_string;
use std::time::Duration;

/// `/proc` counts CPU time in these on every Linux.
const TICK: Duration = Duration::from_millis(10);

pub fn description() -> String {
    let cores = cores();
    let model = field("/proc/cpuinfo", "model name").unwrap_or_default();
    let gigabytes = bytes("/proc/meminfo", "MemTotal") / 1e9;
    let kernel = read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let build = if cfg!(debug_assertions) { "a debug build" } else { "a release build" };
    format!("{cores} cores of {model}, {gigabytes:.0} GB, Linux {}, {build}.", kernel.trim())
}

pub fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

/// User and system time of all threads, to 10 ms. Zero for a process that has ended.
pub fn cpu_time(process_id: u32) -> Duration {
    let stat = read_to_string(format!("/proc/{process_id}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    after_name.skip(11).take(2).map(|ticks| TICK * ticks.parse().unwrap()).sum()
}

pub fn resident_megabytes(process_id: u32) -> f64 {
    bytes(&format!("/proc/{process_id}/status"), "VmRSS") / 1e6
}

fn bytes(path: &str, name: &str) -> f64 {
    field(path, name).unwrap().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0
}

fn field(path: &str, name: &str) -> Option<String> {
    let text = read_to_string(path).ok()?;
    let (_, value) = text.lines().find(|line| line.starts_with(name))?.split_once(':')?;
    Some(value.trim().to_owned())
}
