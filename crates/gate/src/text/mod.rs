//! All that an agent is told: briefings, the notices of calls that did not run, and the pages of
//! `read_rules`. Each fits a budget of bytes.

mod briefing;
mod context;
mod due;
mod excerpt;
mod lines;
mod notice;
mod pages;
mod particulars;
mod reasons;

pub use briefing::{Briefing, ResultSpace, SentRule};
pub use context::{BriefingContext, Budget};
pub use due::{BriefingInput, LoadedByClient};
pub(crate) use excerpt::whole_size;
pub use notice::Notice;
pub use pages::Page;
