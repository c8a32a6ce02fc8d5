//! Encryption at rest, under the installation's secret key.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use tempfile::NamedTempFile;

use crate::Timestamp;
use crate::config::{Settings, given};
use crate::ids::random_bytes;
use crate::store::installation::Installation;

const NONCE_BYTES: usize = 24;
const HOW_TO_MAKE_ONE: &str = "make one with `openssl rand -base64 32`";
const KEY_FILE: &str = "secret.key";
/// A rotation writes it before it commits, and renames it after.
const PREPARED_KEY_FILE: &str = "secret.key.new";

/// A column that holds what it seals must be listed in `store::rotation`.
pub(crate) struct Vault {
    cipher: XChaCha20Poly1305,
    key: String,
}

impl Vault {
    /// Generates a key where none is given.
    pub fn for_new_store(settings: &Settings) -> anyhow::Result<Self> {
        let Some(file) = KeyFile::of(settings)? else { return Self::from_settings(settings) };
        file.write_once(KEY_FILE, &Self::random())?;
        file.read(KEY_FILE)
    }

    /// Refuses any key but the store's own.
    pub fn of(installation: &Installation, settings: &Settings) -> anyhow::Result<Self> {
        let (vault, place) = match KeyFile::of(settings)? {
            None => (Self::from_settings(settings)?, "TOOLSMITH_SECRET_KEY".to_owned()),
            Some(file) => {
                if file.read(PREPARED_KEY_FILE).is_ok_and(|new| installation.is_sealed_by(&new)) {
                    file.adopt_prepared()?;
                }
                (file.read(KEY_FILE)?, file.folder.join(KEY_FILE).display().to_string())
            }
        };
        ensure!(
            installation.is_sealed_by(&vault),
            "this store is sealed with another secret key than the one in {place}; give the key \
             that it was made with or, after `toolsmith rotate-key`, the new one"
        );
        Ok(vault)
    }

    fn from_settings(settings: &Settings) -> anyhow::Result<Self> {
        let key = given(&settings.secret_key).with_context(|| {
            format!("set TOOLSMITH_SECRET_KEY, the same for every process; {HOW_TO_MAKE_ONE}")
        })?;
        Self::from_base64(key).context("TOOLSMITH_SECRET_KEY")
    }

    pub fn from_base64(key: &str) -> anyhow::Result<Self> {
        let cipher = STANDARD.decode(key).ok().and_then(|key| KeyInit::new_from_slice(&key).ok());
        let cipher =
            cipher.with_context(|| format!("not 32 bytes in base64; {HOW_TO_MAKE_ONE}"))?;
        Ok(Self { cipher, key: key.to_owned() })
    }

    pub fn random() -> Self {
        Self::from_base64(&STANDARD.encode(random_bytes::<32>())).expect("it is 32 bytes")
    }

    /// In base64.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// `owner` is authenticated too, so that a sealed value copied to another row does not open.
    pub fn seal(&self, owner: &str, plain: &[u8]) -> Vec<u8> {
        let nonce = random_bytes::<NONCE_BYTES>();
        let payload = Payload { msg: plain, aad: owner.as_bytes() };
        let sealed =
            self.cipher.encrypt(&nonce.into(), payload).expect("the value is under 256 GiB");
        [&nonce[..], &sealed].concat()
    }

    pub fn unseal(&self, owner: &str, sealed: &[u8]) -> anyhow::Result<Vec<u8>> {
        let opened = sealed.split_first_chunk::<NONCE_BYTES>().and_then(|(nonce, msg)| {
            self.cipher.decrypt(&(*nonce).into(), Payload { msg, aad: owner.as_bytes() }).ok()
        });
        opened.with_context(|| format!("cannot decrypt {owner} with this secret key"))
    }
}

/// The key in the data folder.
pub(crate) struct KeyFile {
    folder: PathBuf,
}

impl KeyFile {
    /// `None` where the key is a setting.
    pub fn of(settings: &Settings) -> anyhow::Result<Option<Self>> {
        if given(&settings.secret_key).or(given(&settings.database_url)).is_some() {
            return Ok(None);
        }
        Ok(Some(Self { folder: settings.data_dir()? }))
    }

    /// Puts both keys on the disk, so that one of them opens the store whenever a rotation is cut
    /// off. Gives the place of the old one, which backups still need.
    pub fn prepare(&self, old: &Vault, new: &Vault) -> anyhow::Result<PathBuf> {
        let retired = format!("{KEY_FILE}.until-{}", Timestamp::now()).replace(':', "");
        self.write_once(&retired, old)?;
        // One that is there already is from a rotation that never committed.
        self.whole(new)?.persist(self.folder.join(PREPARED_KEY_FILE))?;
        self.sync()?;
        Ok(self.folder.join(retired))
    }

    /// Of several processes, one renames it and the others find it gone.
    pub fn adopt_prepared(&self) -> anyhow::Result<PathBuf> {
        let path = self.folder.join(KEY_FILE);
        match std::fs::rename(self.folder.join(PREPARED_KEY_FILE), &path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(error).with_context(|| format!("cannot replace {}", path.display()))
            }
            _ => Ok(path),
        }
    }

    fn read(&self, name: &str) -> anyhow::Result<Vault> {
        let path = self.folder.join(name);
        let key = std::fs::read_to_string(&path).with_context(|| {
            format!("cannot read {}; restore it, or set TOOLSMITH_SECRET_KEY", path.display())
        })?;
        Vault::from_base64(key.trim()).with_context(|| path.display().to_string())
    }

    /// The first of several processes wins.
    fn write_once(&self, name: &str, vault: &Vault) -> anyhow::Result<()> {
        match self.whole(vault)?.persist_noclobber(self.folder.join(name)) {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.into()),
            _ => self.sync(),
        }
    }

    /// With mode 0600, and ready to be named.
    fn whole(&self, vault: &Vault) -> anyhow::Result<NamedTempFile> {
        let file = NamedTempFile::new_in(&self.folder);
        let mut file =
            file.with_context(|| format!("cannot write in {}", self.folder.display()))?;
        writeln!(file, "{}", vault.key)?;
        file.as_file().sync_all()?;
        Ok(file)
    }

    /// A name outlasts a power cut only once its folder is synced.
    fn sync(&self) -> anyhow::Result<()> {
        #[cfg(unix)]
        std::fs::File::open(&self.folder)?.sync_all()?;
        Ok(())
    }
}
