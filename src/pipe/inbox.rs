//! The reading end.

use briefgate_wire::{Frame, Framer, Incoming, Invalid};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use crate::config::Limits;

const READ_SIZE: usize = 64 * 1024;

pub(crate) struct Inbox<R> {
    reader: BufReader<R>,
    framer: Framer,
    limits: Limits,
}

impl<R: AsyncRead + Unpin> Inbox<R> {
    pub(crate) fn new(reader: R, limits: Limits) -> Self {
        let framer = Framer::new(limits.message_bytes);
        Self { reader: BufReader::with_capacity(READ_SIZE, reader), framer, limits }
    }

    /// `None` when the stream has ended or failed. Nothing is lost if this is cancelled.
    pub(crate) async fn next(&mut self) -> Option<Incoming> {
        Some(match self.next_frame().await? {
            Frame::Line(bytes) => Incoming::parse(bytes, self.limits.json_depth),
            Frame::Oversize(outline) => {
                Incoming::Single(Err(Invalid::oversize(outline, self.limits.message_bytes)))
            }
        })
    }

    async fn next_frame(&mut self) -> Option<Frame> {
        // One read can hold thousands of lines, and other tasks need turns between them.
        tokio::task::consume_budget().await;
        loop {
            let Ok(mut unread @ [_, ..]) = self.reader.fill_buf().await else {
                return self.framer.end_line();
            };
            let (length, frame) = (unread.len(), self.framer.next(&mut unread));
            let taken = length - unread.len();
            self.reader.consume(taken);
            if frame.is_some() {
                return frame;
            }
        }
    }
}
