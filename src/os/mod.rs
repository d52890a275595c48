//! What differs between Unix and Windows. Both files have the same items, and the rest of briefgate
//! does not know which it has.

mod connections;
mod files;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use connections::{Owner, can_tell_owners, owner_of_peer};
pub(crate) use files::{FileId, Stamp, on_disk, small_text};
pub(crate) use system::{
    Group, Modes, Stamper, allow_open_files, create_private_folder, file_id, input,
    is_another_users, link_folder, output, private_file, signals, stamp, survive_file_size_limits,
};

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
