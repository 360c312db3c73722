//! The modules of each library use one another in one direction only: each, only those before it.

use std::path::Path;

const CORE: &[&str] = &[
    "invalid",
    "numerics",
    "rules",
    "space",
    "gp",
    "strategy",
    "study",
    "model",
    "acquisition",
    "optimize",
    "suggest",
    "insight",
    "testing",
    "method_tests",
];

const SERVER: &[&str] = &[
    "error", "limits", "json", "offload", "metrics", "api", "access", "store", "auth", "engine",
    "service", "queries", "commands", "sheet", "http", "serve",
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

/// The text of a module, without its tests.
fn source(path: &Path) -> String {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return String::new();
    }
    if path.is_dir() {
        return path.read_dir().unwrap().map(|entry| source(&entry.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(path.with_extension("rs")).unwrap();
    text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned()
}

fn check(folder: &str, layers: &[&str]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let library = source(&root.join("lib"));
    let declared =
        library.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    for module in declared.map(|rest| rest.trim_end_matches(';')) {
        assert!(layers.contains(&module), "give `{module}` a layer");
    }
    let exports: Vec<_> =
        library.split("pub use ").skip(1).map(|rest| rest.split(';').next().unwrap()).collect();
    let layer_of = |name: &str| {
        let export = exports.iter().find(|export| words(export).any(|word| word == name));
        let module = export.and_then(|export| words(export).next()).unwrap_or(name);
        layers.iter().position(|layer| *layer == module)
    };
    for (own, module) in layers.iter().enumerate() {
        for path in source(&root.join(module)).split("crate::").skip(1) {
            let names =
                if path.starts_with('{') { path.split('}').next() } else { words(path).next() };
            for name in words(names.unwrap()) {
                assert!(layer_of(name).is_none_or(|used| used <= own), "`{module}` uses `{name}`");
            }
        }
    }
}

#[test]
fn the_core_has_no_cycle() {
    check("crates/core/src", CORE);
}

#[test]
fn the_server_has_no_cycle() {
    check("crates/server/src", SERVER);
}
