//! Converts a PDF or HTML in a child process, under limits on memory and processor time. The
//! parsers have none of their own, and a file of a few kilobytes can ask for gigabytes or hours.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use rlimit::Resource;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::{html, pdf};
use crate::own_program;

pub(crate) const ARGUMENT: &str = "--convert-standard-input";
const MAX_MEMORY_BYTES: u64 = 512 << 20;
const MAX_CPU_SECONDS: u64 = 15;
const MAX_WAIT: Duration = Duration::from_secs(60);
/// The exit code with which the output is a reason, and not the text.
const UNREADABLE: u8 = 3;

static CHILDREN: Semaphore = Semaphore::const_new(4);

/// Blocks until a converter is free and has finished. A program that cannot start itself converts
/// in its own process.
pub(super) fn markdown(document: &[u8]) -> Result<String, String> {
    let Some(mut command) = own_program::command(ARGUMENT) else { return convert(document) };
    let _turn = Handle::current()
        .block_on(async { tokio::time::timeout(MAX_WAIT, CHILDREN.acquire()).await })
        .map_err(|_| "too many documents are being converted; try again")?;
    let mut run = || {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        // It reads everything before it writes. If it has died, its status says so.
        _ = child.stdin.take().map(|mut input| input.write_all(document));
        child.wait_with_output()
    };
    let output = run().map_err(|why| format!("no converter could be started ({why})"))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    match output.status.code() {
        Some(0) => Ok(text),
        Some(code) if code == i32::from(UNREADABLE) => Err(text),
        _ => Err(format!(
            "it is malformed, or takes more than {} MiB or {MAX_CPU_SECONDS} s to convert",
            MAX_MEMORY_BYTES >> 20
        )),
    }
}

pub(crate) fn serve() -> io::Result<ExitCode> {
    for (resource, most) in [(Resource::CORE, 0), (Resource::CPU, MAX_CPU_SECONDS)] {
        let most = most.min(resource.get_hard()?);
        resource.set(most, most)?;
    }
    // Other systems accept this limit or not, and do not count mapped memory against it.
    if cfg!(target_os = "linux") && Resource::DATA.get_hard()? > MAX_MEMORY_BYTES {
        Resource::DATA.set(MAX_MEMORY_BYTES, MAX_MEMORY_BYTES)?;
        // An allocator reserves memory as it starts, so the limit must be there from the start.
        return Err(own_program::command(ARGUMENT).ok_or(io::ErrorKind::NotFound)?.exec());
    }
    let mut document = Vec::new();
    io::copy(&mut io::stdin(), &mut document)?;
    let (text, code) = convert(&document).map_or_else(|why| (why, UNREADABLE), |text| (text, 0));
    io::stdout().write_all(text.as_bytes())?;
    io::stdout().flush()?;
    Ok(code.into())
}

fn convert(document: &[u8]) -> Result<String, String> {
    let text = match pdf::is_pdf(document) {
        true => pdf::text(document)?,
        false => html::markdown(&String::from_utf8_lossy(document))?,
    };
    Ok(super::within_limit(&text))
}
