//! What a program finds when it starts.

use foldhash::HashMap;

use crate::effects::UNKNOWN;
use crate::limits::Budget;
use crate::path;
use crate::system::{Entry, System};

pub(crate) struct Setting<'a> {
    /// The folder that the shell is in, and the one that the program works in.
    pub(crate) started_in: &'a str,
    pub(crate) folder: &'a str,
    pub(crate) input: &'a str,
    /// What the line has redirected into each file so far.
    pub(crate) written: &'a HashMap<String, String>,
    pub(crate) top_of_checkout: Option<&'a str>,
    pub(crate) branch: Option<&'a str>,
    pub(crate) system: &'a dyn System,
    pub(crate) budget: &'a Budget,
}

impl Setting<'_> {
    pub(super) fn text_written_to(&self, written: &str) -> Option<&str> {
        let text = self.written.get(&path::join(self.folder, written))?;
        // Past the limit, recording the command reports that.
        self.budget.spend_on_text(text.len()).ok().map(|()| text.as_str())
    }

    pub(super) fn entry(&self, written: &str) -> Option<Entry> {
        (!written.contains(UNKNOWN))
            .then(|| self.system.entry(&path::join(self.folder, written)))?
    }
}
