//! Running the commands that wait on servers.

use crate::oauth;

/// Runs `work` on this thread alone. For one client that is quicker than handing tasks between threads.
pub(super) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.block_on(oauth::finish_refreshes());
    // A read of a terminal cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    outcome
}
