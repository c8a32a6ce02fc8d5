//! Encryption at rest, under the installation's secret key.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};

use crate::config::{Settings, given};
use crate::ids::random_bytes;

const NONCE_BYTES: usize = 24;
const HOW_TO_MAKE_ONE: &str = "make one with `openssl rand -base64 32`";

pub(crate) struct Vault(XChaCha20Poly1305);

impl Vault {
    /// Generates a key only for a store that has none yet.
    pub fn open(settings: &Settings, store_is_new: bool) -> anyhow::Result<Self> {
        if let Some(key) = given(&settings.secret_key) {
            return Self::from_base64(key).context("TOOLSMITH_SECRET_KEY");
        }
        if given(&settings.database_url).is_some() {
            bail!("set TOOLSMITH_SECRET_KEY, the same for every process; {HOW_TO_MAKE_ONE}");
        }
        let folder = settings.data_dir()?;
        let path = folder.join("secret.key");
        if store_is_new {
            generate(&folder, &path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let key = std::fs::read_to_string(&path).with_context(|| {
            format!("cannot read {}; restore it, or set TOOLSMITH_SECRET_KEY", path.display())
        })?;
        Self::from_base64(key.trim()).with_context(|| path.display().to_string())
    }

    fn from_base64(text: &str) -> anyhow::Result<Self> {
        let cipher = STANDARD.decode(text).ok().and_then(|key| KeyInit::new_from_slice(&key).ok());
        cipher.map(Self).ok_or_else(|| anyhow!("not 32 bytes in base64; {HOW_TO_MAKE_ONE}"))
    }

    /// `owner` is authenticated too, so that a sealed value copied to another row does not open.
    pub fn seal(&self, owner: &str, plain: &[u8]) -> Vec<u8> {
        let nonce = random_bytes::<NONCE_BYTES>();
        let payload = Payload { msg: plain, aad: owner.as_bytes() };
        let sealed = self.0.encrypt(&nonce.into(), payload).expect("the value is under 256 GiB");
        [&nonce[..], &sealed].concat()
    }

    pub fn unseal(&self, owner: &str, sealed: &[u8]) -> anyhow::Result<Vec<u8>> {
        let opened = sealed.split_first_chunk::<NONCE_BYTES>().and_then(|(nonce, msg)| {
            self.0.decrypt(&(*nonce).into(), Payload { msg, aad: owner.as_bytes() }).ok()
        });
        opened.with_context(|| format!("cannot decrypt {owner} with this secret key"))
    }
}

/// The file appears whole, with mode 0600, and the first of several processes wins.
fn generate(folder: &Path, path: &Path) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", STANDARD.encode(random_bytes::<32>()))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}
