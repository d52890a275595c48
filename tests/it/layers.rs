//! Imports run one way, as ARCHITECTURE.md draws them.

use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// A module may use only those in later rows.
const LAYERS: &[&[&str]] = &[
    &["main"],
    &["cli"],
    &["downstream", "clients", "hook"],
    &["gateway", "ui"],
    &["upstream", "rules", "state", "journal", "signin", "telemetry"],
    &["oauth"],
    &["pipe", "net", "token", "database", "disk"],
    &["config"],
    &["agents"],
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
        let own = file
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
                &used[1] == own || layer(&used[1]) > layer(own),
                "{} uses {}",
                file.path().display(),
                &used[1]
            );
            imports += 1;
        }
    }
    assert!(imports > 20, "the pattern no longer finds the imports");
}
