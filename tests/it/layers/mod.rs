//! Imports run one way, as ARCHITECTURE.md draws them, and no files use each other in a circle.

mod imports;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use imports::Imports;
use regex::Regex;
use walkdir::WalkDir;

/// A module may use only those in later rows.
const LAYERS: &[&[&str]] = &[
    &["main"],
    &["cli"],
    &["replay"],
    &["downstream", "setup", "hook"],
    &["intercept", "ui"],
    &["enforce", "proxy"],
    &["upstream", "rules", "state", "journal", "signin", "telemetry"],
    &["oauth"],
    &["pipe", "net", "token", "database", "checkout"],
    &["config"],
    &["agents"],
    &["disk"],
    &["report", "os"],
];

#[test]
fn imports_run_one_way() {
    let layer = |module: &str| {
        LAYERS
            .iter()
            .position(|row| row.contains(&module))
            .unwrap_or_else(|| panic!("{module} has no layer"))
    };
    let import = Regex::new(r"crate::(\w+|\{)").unwrap();
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut imports = 0;
    for file in WalkDir::new(&sources)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
    {
        let module = file
            .path()
            .strip_prefix(&sources)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        for used in import.captures_iter(&std::fs::read_to_string(file.path()).unwrap()) {
            assert!(
                &used[1] == module || layer(&used[1]) > layer(module),
                "{} uses {}",
                file.path().display(),
                &used[1]
            );
            imports += 1;
        }
    }
    assert!(imports > 20, "the pattern no longer finds the imports");
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut found = Vec::new();
    let crates = ["gate", "shell", "wire"].map(|name| format!("crates/{name}/src/lib.rs"));
    for root in crates.iter().map(String::as_str).chain(["src/main.rs"]) {
        let imports = imports::of_crate(&repository.join(root));
        assert!(imports.values().flatten().count() > 20, "the imports of {root} are not found");
        found.extend(circles(&imports, repository));
    }
    assert!(found.is_empty(), "these files use each other in circles:\n\n{}", found.join("\n"));
}

#[test]
fn a_circle_is_found_through_reexports_and_macros_and_a_reexport_alone_is_none() {
    let circles_with = |shop: &str, cart: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("shop")).unwrap();
        for (file, text) in [
            ("lib.rs", "mod shop; mod till; pub use till::Till as Checkout;"),
            ("till.rs", "use crate::shop::{self}; pub struct Till(shop::Cart);"),
            ("shop/mod.rs", &format!("mod cart; pub use cart::Cart; pub struct Item; {shop}")),
            ("shop/cart.rs", &format!("use super::Item; pub struct Cart(Item); {cart}")),
        ] {
            std::fs::write(folder.path().join(file), text).unwrap();
        }
        circles(&imports::of_crate(&folder.path().join("lib.rs")), folder.path())
    };
    assert!(circles_with("", "#[cfg(test)] mod tests { use crate::Checkout; }").is_empty());
    assert_eq!(
        circles_with("fn open(_: Cart) {}", ""),
        ["shop/cart.rs -> shop/mod.rs (super::Item)\nshop/mod.rs -> shop/cart.rs (Cart)\n"]
    );
    assert_eq!(
        circles_with("", "fn pay() { dbg!(crate::Checkout::new()); }"),
        ["shop/cart.rs -> till.rs (crate::Checkout::new)\ntill.rs -> shop/cart.rs (shop::Cart)\n"]
    );
}

/// For each set of files that all lead to one another, a line for every import among them.
fn circles(imports: &Imports, base: &Path) -> Vec<String> {
    let reached_from = |start| {
        let (mut reached, mut next) = (BTreeSet::<&PathBuf>::new(), vec![start]);
        while let Some(file) = next.pop() {
            next.extend(imports[file].keys().filter(|&used| reached.insert(used)));
        }
        reached
    };
    let circle_through = |file| {
        let leads_back = |other: &_| reached_from(*other).contains(file);
        Vec::from_iter(reached_from(file).into_iter().filter(leads_back))
    };
    let in_circles = imports.keys().filter(|&file| reached_from(file).contains(file));
    let name = |file: &Path| file.strip_prefix(base).unwrap().display().to_string();
    let describe = |circle: Vec<&PathBuf>| {
        let mut lines = String::new();
        for &file in &circle {
            for (used, item) in imports[file].iter().filter(|(used, _)| circle.contains(used)) {
                lines += &format!("{} -> {} ({item})\n", name(file), name(used));
            }
        }
        lines
    };
    BTreeSet::from_iter(in_circles.map(circle_through)).into_iter().map(describe).collect()
}
