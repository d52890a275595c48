//! Ranking rules by their text, with BM25F over sections. It must not know about conversations.
//!
//! `index` is built once from the rules. For each call, `keywords` collects its words, `meaning`
//! looks each one up, `query` weighs them, `scores` adds up the sections, and `ranking` puts the best
//! rules in order. Whether a match is good enough to act on is a separate question, which `evidence`
//! answers, and `built_in` for the calls of an agent's own tools.

mod built_in;
mod common;
mod evidence;
mod index;
mod keywords;
mod language;
mod meaning;
mod packed;
mod query;
mod ranking;
mod scores;
mod vocabulary;

pub(crate) use evidence::Strength;
pub use keywords::Keywords;
pub(crate) use ranking::{Ranker, Ranking};
