//! Hashes the source that a survey's results depend on, so that no two builds mix theirs.

use std::fs;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

fn add(path: &Path, hash: &mut Xxh3) -> std::io::Result<()> {
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| entry.map(|entry| entry.path()));
        let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
        entries.sort();
        return entries.iter().try_for_each(|entry| add(entry, hash));
    }
    // Git may give Windows other line ends.
    if path.extension().is_some_and(|it| it == "rs" || it == "safetensors") {
        hash.update(&Vec::from_iter(fs::read(path)?.into_iter().filter(|byte| *byte != b'\r')));
    }
    Ok(())
}

fn main() -> std::io::Result<()> {
    let mut hash = Xxh3::new();
    // A published crate has no neighbours; its release stands for them.
    let neighbours =
        ["hmm", "io", "learn", "signal", "simd"].map(|it| format!("../echosift-{it}/src"));
    for folder in ["src".into()].into_iter().chain(neighbours).filter(|it| Path::new(it).is_dir()) {
        println!("cargo::rerun-if-changed={folder}");
        add(Path::new(&folder), &mut hash)?;
    }
    println!("cargo::rustc-env=ECHOSIFT_BUILD={:016x}", hash.digest());
    Ok(())
}
