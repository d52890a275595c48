//! The tools that a subagent, command or skill names in its front matter. That is often not valid
//! YAML, so it is read and edited as text.

pub(super) fn front_matter(text: &str) -> &str {
    let inside = text.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    inside.map_or("", |(inside, _)| inside)
}

/// The words of a front matter that may be tools.
pub(super) fn tool_words(text: &str) -> impl Iterator<Item = &str> {
    let is_other = |line: &&str| {
        let key = line.trim_start_matches([' ', '-']).split(':').next().unwrap_or_default();
        ["description", "name", "matcher", "if", "command"].contains(&key)
    };
    let lines = front_matter(text).lines().filter(move |line| !is_other(line));
    lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_-.*".contains(c)))
}

/// Names the tool `new` wherever `old` is named, in the same way.
pub(super) fn add_beside(text: &str, old: &str, new: &str) -> String {
    let mut edited = text.to_owned();
    if tool_words(text).any(|word| word == new) {
        return edited;
    }
    let offset = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
    let starts: Vec<usize> = tool_words(text).filter(|word| *word == old).map(offset).collect();
    for start in starts.into_iter().rev() {
        let end = start + old.len();
        let before = text[..start].rsplit('\n').next().unwrap_or_default();
        let after = text[end..].split('\n').next().unwrap_or_default();
        let quote =
            before.chars().next_back().filter(|&c| "\"'".contains(c) && after.starts_with(c));
        let is_key = after.trim_start_matches(['"', '\'']).starts_with(':');
        let is_in_list = before.contains('[') || !before.contains(':');
        let lead = before.trim_matches([' ', '\t', '"', '\'']);
        let (at, added) = match quote {
            _ if lead == "-" || (lead.is_empty() && is_key) => {
                (end + after.len(), format!("\n{before}{new}{after}"))
            }
            _ if is_key => {
                let value = after.split([',', '}']).next().unwrap_or_default();
                (end + value.len(), format!(", {}{new}{value}", String::from_iter(quote)))
            }
            Some(quote) if is_in_list => (end + 1, format!(", {quote}{new}{quote}")),
            _ => (end, format!(", {new}")),
        };
        edited.insert_str(at, &added);
    }
    edited
}

#[cfg(test)]
mod tests {
    use super::add_beside;

    #[test]
    fn a_tool_is_added_in_the_form_that_its_list_has() {
        for (before, after) in [
            ("tools: Read, a_b, a_bc", "tools: Read, a_b, new, a_bc"),
            ("tools: \"a_b\"", "tools: \"a_b, new\""),
            ("tools: ['a_b']", "tools: ['a_b', 'new']"),
            ("tools: [\n  \"a_b\"\n]", "tools: [\n  \"a_b\", \"new\"\n]"),
            ("tools:\n  - a_b\n  - c", "tools:\n  - a_b\n  - new\n  - c"),
            ("tools:\n  \"a_b\": false", "tools:\n  \"a_b\": false\n  \"new\": false"),
            ("tools: {a_b: false}", "tools: {a_b: false, new: false}"),
            ("description: Uses a_b", "description: Uses a_b"),
        ] {
            let file = |inside| format!("---\n{inside}\n---\nCall a_b.\n");
            assert_eq!(add_beside(&file(before), "a_b", "new"), file(after));
        }
    }
}
