//! Identifiers, random bytes and digests.

use sha2::{Digest, Sha256};

/// An id such as `bld_0198…`. Ids with one prefix sort by the time at which they were made.
pub fn new(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::now_v7().simple())
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
    bytes
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The same for equal JSON values, whatever the order of their keys.
pub fn json_digest(mut value: serde_json::Value) -> String {
    value.sort_all_objects();
    digest(value.to_string())
}
