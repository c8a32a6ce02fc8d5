use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

#[test]
fn the_snapshot_was_built_from_these_sources() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sums = fs::read_to_string(root.join("engine/SHA256SUMS")).unwrap();
    let recorded: BTreeMap<_, _> = sums
        .lines()
        .map(|line| line.split_once("  ").unwrap())
        .map(|(sum, path)| (root.join(path), sum))
        .collect();
    let sources = ["guest/src", "guest/prelude"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(root.join(folder)).unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "rs" || kind == "js"));

    for path in sources.chain([root.join("engine/engine.wasm")]).chain(recorded.keys().cloned()) {
        let sum = fs::read(&path).ok().map(|bytes| hex::encode(Sha256::digest(bytes)));
        assert_eq!(
            sum.as_deref(),
            recorded.get(&path).copied(),
            "{} differs from when the snapshot was built; run sandbox/engine/rebuild",
            path.display()
        );
    }
}
