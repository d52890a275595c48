//! Lines such as `@docs/testing.md`, by which an instruction file takes in another.

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

const ENDINGS: [&str; 4] = [".md", ".mdc", ".markdown", ".txt"];

/// The documents that a text imports, as they are written. Code imports nothing.
pub fn imports(text: &str) -> Vec<String> {
    let (mut found, mut is_code) = (Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(if text.contains('@') { text } else { "" })) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) if !is_code => {
                found.extend(text.split_whitespace().filter_map(imported_by).map(str::to_owned));
            }
            _ => {}
        }
    }
    found
}

/// Whether a text does nothing but import others.
pub(super) fn only_imports(text: &str) -> bool {
    !text.is_empty() && text.split_whitespace().all(|word| imported_by(word).is_some())
}

fn imported_by(word: &str) -> Option<&str> {
    let path =
        word.strip_prefix('@')?.trim_end_matches(['.', ',', ';', ':', ')']).split('#').next()?;
    ENDINGS.iter().any(|ending| path.to_lowercase().ends_with(ending)).then_some(path)
}
