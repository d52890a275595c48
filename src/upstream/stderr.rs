//! A server's stderr: always drained, so that the server never blocks on it; logged, within reason;
//! and its ending kept, to explain a crash.

use std::sync::Arc;

use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;

use super::peer::Peer;
use crate::report::log::Throttle;

const LONGEST_LINE: usize = 1024;
const ENDING_BYTES: usize = 2048;

pub(super) struct Stderr {
    /// The last bytes. The sender is dropped when the stream ends.
    ending: watch::Receiver<Vec<u8>>,
    peer: Arc<Peer>,
}

impl Stderr {
    pub(super) fn spawn(mut pipe: ChildStderr, peer: &Arc<Peer>) -> Self {
        let (sender, ending) = watch::channel(Vec::new());
        let (stderr, peer) = (Self { ending, peer: Arc::clone(peer) }, Arc::clone(peer));
        tokio::spawn(async move {
            let (mut buffer, mut line) = (vec![0; 16 * 1024], Vec::new());
            let mut throttle = Throttle::default();
            while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
                sender.send_modify(|ending| {
                    ending.extend_from_slice(&buffer[length.saturating_sub(ENDING_BYTES)..length]);
                    ending.drain(..ending.len().saturating_sub(ENDING_BYTES));
                });
                for piece in buffer[..length].split_inclusive(|&byte| byte == b'\n') {
                    line.extend_from_slice(&piece[..piece.len().min(LONGEST_LINE - line.len())]);
                    if piece.ends_with(b"\n") {
                        if !line.trim_ascii().is_empty() && throttle.allows(&peer.label) {
                            let text = peer.secrets.blank_output(&String::from_utf8_lossy(&line));
                            tracing::info!("{}: {text}", peer.label);
                        }
                        line.clear();
                    }
                }
                // A flood always has more to read, and calls must get their turn.
                tokio::task::yield_now().await;
            }
        });
        stderr
    }

    pub(super) async fn ended(&self) {
        let mut ending = self.ending.clone();
        while ending.changed().await.is_ok() {}
    }

    /// The last lines, with their secrets blanked.
    pub(super) fn ending(&self) -> String {
        let ending = self.ending.borrow();
        // What a cut leaves of the first word may be the end of a secret, and hard to recognise.
        let is_cut = ending.len() == ENDING_BYTES;
        let broken = ending.iter().take_while(|byte| is_cut && byte.is_ascii_graphic()).count();
        self.peer.secrets.blank_output(&String::from_utf8_lossy(&ending[broken..]))
    }
}
