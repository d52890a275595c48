//! Saying which servers are still being waited for. It goes to stderr, so that `--json` stays JSON.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

use crate::cli::console::complain;
use crate::report::printable;

const FIRST_AFTER: Duration = Duration::from_secs(1);
const NEXT_ON_A_TERMINAL: Duration = Duration::from_millis(250);
const NEXT_IN_A_LOG: Duration = Duration::from_secs(10);

pub(super) struct Progress(RefCell<Vec<String>>);

impl Progress {
    pub(super) fn new(names: impl Iterator<Item = String>) -> Self {
        Self(RefCell::new(names.collect()))
    }

    pub(super) fn finish(&self, name: &str) {
        self.0.borrow_mut().retain(|other| other != name);
    }

    pub(super) async fn show(&self) -> Infallible {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        tokio::time::sleep(FIRST_AFTER).await;
        loop {
            let names = printable(&self.0.borrow().join(", "));
            let line = format!("Waiting for {names} ({} s)", spinner.elapsed().as_secs());
            let pause = if spinner.is_hidden() {
                complain(&line);
                NEXT_IN_A_LOG
            } else {
                spinner.set_message(line);
                NEXT_ON_A_TERMINAL
            };
            tokio::time::sleep(pause).await;
        }
    }
}
