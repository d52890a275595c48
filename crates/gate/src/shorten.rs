//! Cutting a text that is too long to be shown or stored.

/// At most `longest` bytes of the text, and then `…` if it has more.
pub fn shortened(mut text: String, longest: usize) -> String {
    if text.len() > longest {
        text.replace_range(text.floor_char_boundary(longest).., "…");
    }
    text
}
