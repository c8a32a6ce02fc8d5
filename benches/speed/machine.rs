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
    status_numbers(process_id, 11, 2).map(|ticks| TICK * ticks).sum()
}

/// With that of its children, living or dead.
pub fn family_cpu_time(process_id: u32) -> Duration {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let everyone = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let living: Duration = everyone.filter(|id| parent(*id) == process_id).map(cpu_time).sum();
    living + status_numbers(process_id, 11, 4).map(|ticks| TICK * ticks).sum::<Duration>()
}

/// Zero for a process that has ended.
pub fn parent(process_id: u32) -> u32 {
    status_numbers(process_id, 1, 1).next().unwrap_or_default()
}

/// `first` counts from the field after the process's name.
fn status_numbers(process_id: u32, first: usize, count: usize) -> impl Iterator<Item = u32> {
    let stat = read_to_string(format!("/proc/{process_id}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    Vec::from_iter(after_name.skip(first).take(count).map(|it| it.parse().unwrap())).into_iter()
}

pub fn peak_megabytes(process_id: u32) -> f64 {
    bytes(&format!("/proc/{process_id}/status"), "VmHWM") / 1e6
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
