//! Random numbers and hashes.

use std::cell::RefCell;

use chacha20::ChaCha20Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use hmac::digest::block_api::BlockSizeUser;
use hmac::{KeyInit, Mac, SimpleHmac};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};

use crate::host;
use crate::native::Bytes;
use crate::text::Text;

thread_local! {
    /// Seeded on first use, so that the snapshot holds no seed. Each use has a stream of its own, so
    /// that in a test a retry's jitter or boundary does not change the id in a later write.
    static NUMBERS: RefCell<ChaCha20Rng> = generator(0);
    static BYTES: RefCell<ChaCha20Rng> = generator(1);
    static BOUNDARIES: RefCell<ChaCha20Rng> = generator(2);
}

fn generator(stream: u64) -> RefCell<ChaCha20Rng> {
    let mut generator = ChaCha20Rng::from_seed(host::seed());
    generator.set_stream(stream);
    generator.into()
}

/// Uniform in [0, 1).
pub fn random() -> f64 {
    let bits = NUMBERS.with_borrow_mut(|generator| generator.next_u64());
    (bits >> (u64::BITS - f64::MANTISSA_DIGITS)) as f64 / (1u64 << f64::MANTISSA_DIGITS) as f64
}

pub fn random_bytes(length: usize) -> Bytes {
    let mut bytes = vec![0; length];
    BYTES.with_borrow_mut(|generator| generator.fill_bytes(&mut bytes));
    Bytes(bytes)
}

pub fn random_boundary() -> String {
    BOUNDARIES.with_borrow_mut(|it| format!("{:016x}{:016x}", it.next_u64(), it.next_u64()))
}

/// The digest, or with a key the HMAC.
pub fn hash(algorithm: Text, data: Bytes, key: Option<Bytes>) -> Option<Bytes> {
    let hash = match algorithm.0.as_str() {
        "SHA-1" => hash_with::<Sha1>,
        "SHA-256" => hash_with::<Sha256>,
        "SHA-384" => hash_with::<Sha384>,
        "SHA-512" => hash_with::<Sha512>,
        _ => return None,
    };
    hash(&data.0, key).map(Bytes)
}

fn hash_with<D: Digest + BlockSizeUser>(data: &[u8], key: Option<Bytes>) -> Option<Vec<u8>> {
    let Some(key) = key else { return Some(D::digest(data).to_vec()) };
    let mac = SimpleHmac::<D>::new_from_slice(&key.0).ok()?;
    Some(mac.chain_update(data).finalize().into_bytes().to_vec())
}
