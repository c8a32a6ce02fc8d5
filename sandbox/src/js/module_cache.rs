//! Keeps the engine's machine code on disk, which saves seconds of compiling at each start.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use wasmtime::{Engine, Module};

/// Holds the machine code, then a seal. It is only ever replaced whole.
const FILE_NAME: &str = "javascript-engine.bin";
const SEAL_BYTES: u64 = 32;

pub(super) fn load_or_compile(
    engine: &Engine,
    wasm: &[u8],
    dir: Option<&Path>,
) -> wasmtime::Result<Module> {
    if let Some(module) = dir.and_then(|dir| load(engine, wasm, dir)) {
        return Ok(module);
    }
    let module = Module::new(engine, wasm)?;
    if let Some(dir) = dir
        && let Err(error) = save(&module, wasm, dir)
    {
        tracing::warn!("cannot cache the JavaScript engine in {}: {error:#}", dir.display());
    }
    Ok(module)
}

fn load(engine: &Engine, wasm: &[u8], dir: &Path) -> Option<Module> {
    let mut file = File::open(dir.join(FILE_NAME)).ok()?;
    let code_bytes = file.metadata().ok()?.len().checked_sub(SEAL_BYTES)?;
    let expected = seal(engine, wasm, BufReader::new((&file).take(code_bytes))).ok()?;
    let mut found = [0; SEAL_BYTES as usize];
    file.read_exact(&mut found).ok().filter(|()| found == expected)?;
    // SAFETY: the seal shows that these are the unchanged bytes that `Module::serialize` gave. The
    // folder is trusted as the program itself is: whoever can write to it can forge a seal.
    #[allow(unsafe_code)]
    unsafe {
        // Mapped code takes memory only where it runs, but a `noexec` folder allows only a copy.
        Module::deserialize_open_file(engine, file.try_clone().ok()?).ok().or_else(|| {
            let mut code = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut code)).ok()?;
            Module::deserialize(engine, code).ok()
        })
    }
}

fn save(module: &Module, wasm: &[u8], dir: &Path) -> wasmtime::Result<()> {
    let code = module.serialize()?;
    std::fs::create_dir_all(dir)?;
    let mut file = NamedTempFile::new_in(dir)?;
    file.write_all(&code)?;
    file.write_all(&seal(module.engine(), wasm, &code[..])?)?;
    file.persist(dir.join(FILE_NAME))?;
    Ok(())
}

/// Differs where the file is damaged, or was made from another snapshot or for another engine.
fn seal(engine: &Engine, wasm: &[u8], mut code: impl BufRead) -> io::Result<[u8; 32]> {
    let settings =
        BuildHasherDefault::<DefaultHasher>::new().hash_one(engine.precompile_compatibility_hash());
    let mut seal = Sha256::new().chain_update(settings.to_le_bytes()).chain_update(wasm);
    while let piece @ [_, ..] = code.fill_buf()? {
        seal.update(piece);
        let bytes = piece.len();
        code.consume(bytes);
    }
    Ok(seal.finalize().into())
}

// A process starts its engine once, so these cases cannot be reached through `Sandbox`.
#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY_MODULE: &[u8] = b"\0asm\x01\0\0\0";
    const MODULE_WITH_MEMORY: &[u8] = b"\0asm\x01\0\0\0\x05\x03\x01\0\x01";

    #[test]
    fn serves_only_the_module_and_engine_that_it_was_made_for() {
        let (engine, dir) = (Engine::default(), tempfile::tempdir().unwrap());
        let dir = dir.path().join("not/made/yet");
        load_or_compile(&engine, EMPTY_MODULE, Some(&dir)).unwrap();

        assert!(load(&engine, EMPTY_MODULE, &dir).is_some());
        assert!(load(&engine, MODULE_WITH_MEMORY, &dir).is_none());
        let other = Engine::new(wasmtime::Config::new().epoch_interruption(true)).unwrap();
        assert!(load(&other, EMPTY_MODULE, &dir).is_none());
    }

    #[test]
    fn replaces_a_damaged_file() {
        let (engine, dir) = (Engine::default(), tempfile::tempdir().unwrap());
        let path = dir.path().join(FILE_NAME);
        load_or_compile(&engine, EMPTY_MODULE, Some(dir.path())).unwrap();
        let whole = std::fs::read(&path).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;

        for damaged in [&flipped[..], &whole[..whole.len() / 2], &[]] {
            std::fs::write(&path, damaged).unwrap();
            assert!(load(&engine, EMPTY_MODULE, dir.path()).is_none());
            load_or_compile(&engine, EMPTY_MODULE, Some(dir.path())).unwrap();
            assert!(load(&engine, EMPTY_MODULE, dir.path()).is_some());
        }
    }

    #[test]
    fn compiles_where_the_folder_cannot_be_made() {
        let file = NamedTempFile::new().unwrap();
        assert!(load_or_compile(&Engine::default(), EMPTY_MODULE, Some(file.path())).is_ok());
    }
}
