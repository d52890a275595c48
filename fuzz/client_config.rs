//! A client's config file, read as each dialect.

#![no_main]

use std::path::Path;

use agents::Format;
use config::client::Node;

#[allow(unused)]
#[path = "../src/agents/mod.rs"]
mod agents;
#[allow(unused)]
#[path = "../src/config/mod.rs"]
mod config;
#[allow(unused)]
#[path = "../src/disk.rs"]
mod disk;
#[allow(unused)]
#[path = "../src/os/mod.rs"]
mod os;
#[allow(unused)]
#[path = "../src/report/mod.rs"]
mod report;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(briefgate_gate::Decoded { text, .. }) = briefgate_gate::decode(bytes) else { return };
    let is_a_line = |line: usize| (1..=text.lines().count().max(1)).contains(&line);
    let format = Format::of(Path::new("config"), &text);
    let tree = match format.parse(&text) {
        Ok(tree) => tree,
        Err(problem) => {
            assert!(is_a_line(problem.line), "{problem:?}");
            return assert!(!report::render(&problem.in_file("config", &text)).contains('\x1b'));
        }
    };
    spans_are_in(&text, &tree);
    for dialect in agents::dialects().filter(|dialect| dialect.format == format) {
        let entries = dialect.entries(&tree, Path::new("/project"));
        for entry in entries.into_iter().flatten() {
            match entry.definition {
                Err(problem) => assert!(is_a_line(problem.line), "{problem:?}"),
                Ok(definition) => {
                    definition.is_briefgate();
                    assert!(definition.obstacle.is_some() || !definition.fields.is_empty());
                    definition.fields.iter().for_each(|(_, template)| _ = template.ours());
                    let mut globs = definition.deny.iter().chain(definition.allow.iter().flatten());
                    assert!(globs.all(|glob| globset::Glob::new(glob).is_ok()));
                }
            }
        }
    }
});

/// `init` edits the file at these spans.
fn spans_are_in(text: &str, node: &Node) {
    assert!(text.get(node.span.clone()).is_some() && text.get(node.key_span.clone()).is_some());
    node.members().iter().chain(node.elements()).for_each(|child| spans_are_in(text, child));
}
