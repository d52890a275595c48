//! The stream that an outbox is emptied into, a message a line.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use briefgate_wire::flatten;
use parking_lot::Mutex;
use tokio::io::{AsyncWrite, BufWriter};

use super::Outgoing;

const BUFFER_BYTES: usize = 8 << 10;

pub(super) struct Lines(Mutex<State>);

struct State {
    writer: BufWriter<Pin<Box<dyn AsyncWrite + Send>>>,
    /// How many have joined the queue and are not yet written. Nothing may pass them.
    queued: usize,
}

/// What became of a message that tried to skip the queue.
pub(super) enum Attempt {
    Written,
    /// Some of it is in the buffer. An empty message in the queue will see that written, or fail.
    Buffered,
    Declined,
}

impl Lines {
    pub(super) fn new(stream: impl AsyncWrite + Send + 'static) -> Self {
        let writer = BufWriter::with_capacity(BUFFER_BYTES, Box::pin(stream) as _);
        Self(Mutex::new(State { writer, queued: 0 }))
    }

    pub(super) fn note_queued(&self) {
        self.0.lock().queued += 1;
    }

    /// Never waits.
    pub(super) fn write_now(&self, message: &mut [u8]) -> Attempt {
        let State { writer, queued } = &mut *self.0.lock();
        if *queued > 0 || !writer.buffer().is_empty() || message.len() >= BUFFER_BYTES {
            return Attempt::Declined;
        }
        flatten(message);
        let (mut writer, context) = (Pin::new(writer), &mut Context::from_waker(Waker::noop()));
        // These only copy, since there is room.
        _ = writer.as_mut().poll_write(context, message);
        _ = writer.as_mut().poll_write(context, b"\n");
        match writer.poll_flush(context) {
            Poll::Ready(Ok(())) => Attempt::Written,
            _ => Attempt::Buffered,
        }
    }

    /// Messages that wait together are written together.
    pub(super) async fn write_all(&self, mut outgoing: Outgoing) -> io::Result<()> {
        while let Some(mut queued) = outgoing.next().await {
            if !queued.message.is_empty() {
                flatten(&mut queued.message);
                self.write(&queued.message).await?;
                self.write(b"\n").await?;
            }
            if outgoing.is_empty() {
                self.flush().await?;
            }
            self.0.lock().queued -= 1;
        }
        self.flush().await
    }

    async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match poll_fn(|own| Pin::new(&mut self.0.lock().writer).poll_write(own, bytes)).await? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                length => bytes = &bytes[length..],
            }
        }
        Ok(())
    }

    async fn flush(&self) -> io::Result<()> {
        poll_fn(|context| Pin::new(&mut self.0.lock().writer).poll_flush(context)).await
    }
}
