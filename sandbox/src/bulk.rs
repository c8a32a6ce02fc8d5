//! Keeps work on large bodies from holding up other calls.

use std::io::{self, Write};

use serde_json::Value;
use tokio::runtime::{Handle, RuntimeFlavor};

/// Scrubbing or parsing this much takes about a millisecond.
const LARGE_BYTES: usize = 128 * 1024;

/// Does `work`, whose cost goes with `bytes`. Where that is large, this thread first hands its other
/// tasks to another.
pub(crate) fn process<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let has_threads = |runtime: Handle| runtime.runtime_flavor() == RuntimeFlavor::MultiThread;
    if bytes >= LARGE_BYTES && Handle::try_current().is_ok_and(has_threads) {
        return tokio::task::block_in_place(work);
    }
    work()
}

/// Enough of a value's size for [`process`], without reading all of a large one.
pub(crate) fn size_of(value: &Value) -> usize {
    json_bytes([value], LARGE_BYTES).unwrap_or(LARGE_BYTES)
}

/// Whether the values, as JSON, come to at most `max_bytes`. Stops as soon as they do not.
pub(crate) fn fits<'a>(values: impl IntoIterator<Item = &'a Value>, max_bytes: usize) -> bool {
    json_bytes(values, max_bytes).is_some()
}

fn json_bytes<'a>(values: impl IntoIterator<Item = &'a Value>, max_bytes: usize) -> Option<usize> {
    let mut room = Room(max_bytes);
    values.into_iter().try_for_each(|value| serde_json::to_writer(&mut room, value)).ok()?;
    Some(max_bytes - room.0)
}

struct Room(usize);

impl Write for Room {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
