//! Parsing, by brush-parser. It reads bash faithfully, but it trusts its input: it recurses without
//! a limit, backtracks without a limit, and may panic. So `tokens` bounds its tokenizer, and
//! `prepare` bounds its grammar.
//!
//! Its parser of single words is not used at all. That one takes exponential time on nested
//! expansions, and takes a `)` in a here-document for the end of the substitution around it.

mod mend;
mod prepare;
mod tokens;

use brush_parser::{ParserOptions, ast};

use crate::limits::{Budget, Limit};
use prepare::Prepared;
pub(crate) use tokens::Source;

/// Gives `None` for a text that is not a shell program, as far as the parser can tell.
pub(crate) fn parse(source: &Source, budget: &Budget) -> Result<Option<ast::Program>, Limit> {
    let Some(tokens) = source.tokens(budget)? else { return Ok(None) };
    let Prepared { tokens, is_misread: false, .. } = prepare::prepare(tokens, budget)? else {
        return Ok(None);
    };
    let parse = || brush_parser::parse_tokens(&tokens, &ParserOptions::default()).ok();
    Ok(std::panic::catch_unwind(parse).ok().flatten())
}

/// The offset of the `)` that ends a command substitution, in the text after its `$(`.
pub(crate) fn end_of_substitution(text: &str, budget: &Budget) -> Result<Option<usize>, Limit> {
    // The tokenizer takes a whole text, and fails if that ends inside a quote. So it is offered
    // the text up to each `)` in turn, starting with the two likeliest.
    let by_counting = closing_parenthesis(text, budget)?;
    let others = text.rmatch_indices(')').take(1).chain(text.match_indices(')'));
    for candidate in by_counting.into_iter().chain(others.map(|(at, _)| at)) {
        let source = Source::new(&text[..=candidate]);
        if let Some(tokens) = source.tokens(budget)?
            && let Some(end) = prepare::prepare(tokens, budget)?.first_unmatched_parenthesis
            && let Some(inside) = source.between(0, end).strip_suffix(')')
        {
            return Ok(Some(inside.len()));
        }
    }
    Ok(None)
}

/// The offset of the first `)` that closes no `(` in the text, with no regard for quotes.
pub(crate) fn closing_parenthesis(text: &str, budget: &Budget) -> Result<Option<usize>, Limit> {
    let mut open = 0_isize;
    let end = text.bytes().position(|byte| {
        open += isize::from(byte == b'(') - isize::from(byte == b')');
        open < 0
    });
    budget.spend_on_text(end.unwrap_or(text.len()))?;
    Ok(end)
}
