//! `fuzz/run` links this to libFuzzer. Built plainly, it replays the files that it is given.
//! `FUZZ_TARGET` names the target.

#![cfg_attr(fuzzing, no_main)]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&str)> =
    LazyLock::new(|| match std::env::var("FUZZ_TARGET").unwrap_or_default().as_str() {
        "curl" => targets::curl,
        "reply" => targets::reply,
        "spec" => targets::spec,
        "template" => targets::template,
        other => panic!("FUZZ_TARGET must be curl, reply, spec or template, but is {other:?}"),
    });

/// A panic cannot leave this function, so it aborts, which libFuzzer reports.
///
/// # Safety
///
/// `bytes` points to `length` bytes.
#[allow(unsafe_code)]
#[unsafe(export_name = "LLVMFuzzerTestOneInput")]
unsafe extern "C" fn try_input(bytes: *const u8, length: usize) -> i32 {
    TARGET(&String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(bytes, length) }));
    0
}

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    for path in std::env::args_os().skip(1) {
        TARGET(&String::from_utf8_lossy(&std::fs::read(path)?));
    }
    Ok(())
}
