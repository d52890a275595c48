//! What differs between Unix and Windows. Both files have the same items, and the rest of briefgate
//! does not know which it has.

mod connections;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use connections::{Owner, can_tell_owners, owner_of_peer};
pub(crate) use system::{
    BROWSER, Group, Modes, Stamper, create_private_folder, file_id, input, is_another_users,
    link_folder, output, private_file, runnable, signals, stamp,
};

/// Differs whenever a file has been changed or replaced, unless that was within one tick of the clock.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    identity: u64,
    size: u64,
    /// Since 1970.
    pub(crate) changed: Duration,
}

/// Tells a file or folder from another that later takes its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileId {
    pub(crate) disk: u64,
    number: u64,
}

/// Completes on any of the [`signals`].
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt, mut hangup) = signals()?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
