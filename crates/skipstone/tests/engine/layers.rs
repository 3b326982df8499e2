//! The engine's modules import one way.

use std::fs;
use std::path::{Path, PathBuf};

/// In the order in which a statement passes through them.
const LAYERS: [&str; 17] = [
    "api", "encode", "change", "explain", "planner", "operator", "sink", "scan", "keys",
    "pipeline", "filter", "bounds", "expr", "batches", "memory", "wording", "error",
];

/// What the crate's root has from the crates below it.
const SHARED: [&str; 4] = ["Error", "ErrorKind", "Progress", "Result"];

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The first name of each path that starts with `crate::`.
fn imports(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for rest in code.split("crate::").skip(1) {
        match rest.strip_prefix('{') {
            Some(group) => names.extend(group.split('}').next().unwrap().split(',').map(str::trim)),
            None => names.extend(rest.split(|c: char| !c.is_alphanumeric()).next()),
        }
    }
    names
}

#[test]
fn no_module_imports_from_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for entry in fs::read_dir(root).unwrap() {
        let module = entry.unwrap().path();
        let name = module.file_stem().unwrap().to_str().unwrap();
        if ["lib", "api"].contains(&name) {
            continue;
        }
        let below = &LAYERS[LAYERS.iter().position(|layer| *layer == name).unwrap()..];
        for file in files(module.clone()) {
            for import in imports(&fs::read_to_string(&file).unwrap()) {
                assert!(below.contains(&import) || SHARED.contains(&import), "{file:?}: {import}");
            }
        }
    }
}
