//! Reading one file, up to the limit on its size.

use std::io::Read;
use std::path::Path;

use briefgate_gate::{Problem, Rule, Severity, decode};

use super::found::FoundFile;
use crate::config::packs;

/// The rule in a file, unless that has an error; the file's bytes; and what is wrong with it.
pub(super) type Reading = (Option<Rule>, Vec<u8>, Vec<Problem>);

pub(super) fn rule(found: &FoundFile, limit: usize) -> Reading {
    let (mut bytes, failure) = beginning(&found.path, limit);
    let (rule, problems) = parse(found, &bytes);
    let is_binary = rule.is_none() && decode(&bytes).is_none();
    let not_text = is_binary.then(|| ("this is not a text file".to_owned(), "save it as UTF-8"));
    let Some((message, help)) = failure.or(not_text) else { return (rule, bytes, problems) };

    // What can be read of the file may still show that it was meant to stop calls.
    bytes.retain(|&byte| byte != 0);
    let would_stop = Rule::is_meant_to_stop(found.with_bytes(&found.location(), &bytes));
    let severity = if would_stop { Severity::Fatal } else { Severity::Error };
    (None, Vec::new(), vec![Problem::new(severity, 1, message, help).in_file(&found.source, "")])
}

pub(super) fn parse(found: &FoundFile, bytes: &[u8]) -> (Option<Rule>, Vec<Problem>) {
    Rule::parse(found.with_bytes(&found.location(), bytes))
}

/// Up to `limit` bytes of a file, and if that is not all of it, what is wrong and what to do.
pub(super) fn beginning(path: &Path, limit: usize) -> (Vec<u8>, Option<(String, &'static str)>) {
    if let Some(text) = path.to_str().and_then(packs::text_of) {
        return (text.to_vec(), None);
    }
    let read = |file: std::fs::File| {
        let mut bytes = Vec::with_capacity(limit.min(file.metadata()?.len() as usize) + 1);
        file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
    };
    match std::fs::File::open(path).and_then(read) {
        Ok(bytes) if bytes.len() <= limit => (bytes, None),
        Ok(bytes) => {
            let message = format!("the file is larger than {limit} bytes");
            (bytes, Some((message, "split it, or raise `limits.rule_file_bytes`")))
        }
        Err(error) => {
            let message = format!("cannot read the file: {error}");
            (Vec::new(), Some((message, "check that it exists and is readable")))
        }
    }
}
