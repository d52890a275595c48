//! The writing end: a queue of messages that is bounded in bytes.

use std::sync::Arc;
use std::task::{Context, Poll};

use briefgate_wire::flatten;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

/// A message larger than this takes all the room, and so travels alone.
const ROOM_BYTES: usize = 4 << 20;
/// What a queued message costs beyond its bytes.
const OVERHEAD_BYTES: usize = 64;

#[derive(Clone)]
pub(crate) struct Outbox {
    /// The channel has no bound of its own: `room` is the bound. `None` closes the stream.
    queue: mpsc::UnboundedSender<Option<Queued>>,
    room: Arc<Semaphore>,
}

/// The other end of an [`Outbox`]. Dropping it closes the stream.
pub(crate) struct Outgoing(mpsc::UnboundedReceiver<Option<Queued>>);

pub(crate) struct Queued {
    pub(crate) message: Vec<u8>,
    /// Its share of the bound, which it keeps until it is dropped. `None` if it was pushed.
    pub(crate) room: Option<OwnedSemaphorePermit>,
}

impl Outbox {
    pub(crate) fn new() -> (Self, Outgoing) {
        let (queue, queued) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(ROOM_BYTES));
        (Self { queue, room }, Outgoing(queued))
    }

    /// One that a task empties into `stream`, a message a line.
    pub(crate) fn spawn(stream: impl AsyncWrite + Send + 'static) -> Self {
        let (outbox, outgoing) = Self::new();
        tokio::spawn(outgoing.write_lines(stream));
        outbox
    }

    /// Queues a message, waiting for room, and returns whether the stream is still open. If this is
    /// cancelled, the message is not sent.
    pub(crate) async fn send(&self, message: Vec<u8>) -> bool {
        let room = Arc::clone(&self.room).acquire_many_owned(cost(&message)).await.ok();
        self.enqueue(Some(Queued { message, room }))
    }

    /// Queues a message if there is room now, and returns whether there was.
    pub(crate) fn offer(&self, message: Vec<u8>) -> bool {
        let room = Arc::clone(&self.room).try_acquire_many_owned(cost(&message)).ok();
        room.is_some() && self.enqueue(Some(Queued { message, room }))
    }

    /// Queues a message unless an earlier one still has `place`, which holds one permit.
    pub(crate) fn offer_once(&self, message: Vec<u8>, place: &Arc<Semaphore>) {
        if let Ok(room) = Arc::clone(place).try_acquire_owned() {
            self.enqueue(Some(Queued { message, room: Some(room) }));
        }
    }

    /// Queues a message whether or not there is room. Only for those whose number something else
    /// bounds, such as one cancellation for each request that was sent.
    pub(crate) fn push(&self, message: Vec<u8>) {
        self.enqueue(Some(Queued { message, room: None }));
    }

    /// Closes the stream once what is queued has been taken.
    pub(crate) fn close(&self) {
        self.enqueue(None);
    }

    pub(crate) async fn closed(&self) {
        self.queue.closed().await;
    }

    fn enqueue(&self, queued: Option<Queued>) -> bool {
        self.queue.send(queued).is_ok()
    }
}

impl Outgoing {
    /// `None` once the stream is closed. Nothing is lost if this is cancelled.
    pub(crate) async fn next(&mut self) -> Option<Queued> {
        self.0.recv().await.flatten()
    }

    pub(crate) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Queued>> {
        self.0.poll_recv(context).map(Option::flatten)
    }

    /// Messages that wait together are written together.
    async fn write_lines(mut self, stream: impl AsyncWrite) -> std::io::Result<()> {
        let mut writer = std::pin::pin!(BufWriter::new(stream));
        while let Some(mut queued) = self.next().await {
            flatten(&mut queued.message);
            writer.write_all(&queued.message).await?;
            writer.write_all(b"\n").await?;
            if self.0.is_empty() {
                writer.flush().await?;
            }
        }
        writer.flush().await
    }
}

fn cost(message: &[u8]) -> u32 {
    (message.len() + OVERHEAD_BYTES).min(ROOM_BYTES) as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokio::io::{AsyncReadExt, duplex};

    use super::*;

    #[derive(Debug, Clone)]
    enum Step {
        Queue(usize),
        Read(usize),
        Yield,
    }

    fn any_step() -> impl Strategy<Value = Step> {
        let length = prop_oneof![4 => 1..100_usize, 1 => 8189..8195_usize];
        prop_oneof![
            length.prop_map(Step::Queue),
            (1..9000_usize).prop_map(Step::Read),
            Just(Step::Yield),
        ]
    }

    /// What was sent, and what came out of a stream that holds `capacity` bytes.
    async fn play(capacity: usize, steps: Vec<Step>) -> std::io::Result<(Vec<u8>, Vec<u8>)> {
        let (near, mut far) = duplex(capacity);
        let (outbox, mut sent, mut received) = (Outbox::spawn(near), Vec::new(), Vec::new());
        for (step, letter) in steps.into_iter().zip(b'A'..) {
            match step {
                Step::Queue(length) => {
                    let message = vec![letter; length];
                    sent.extend(message.iter().chain(b"\n"));
                    outbox.push(message);
                }
                Step::Read(most) => {
                    let due = most.min(sent.len() - received.len());
                    (&mut far).take(due as u64).read_to_end(&mut received).await?;
                }
                Step::Yield => tokio::task::yield_now().await,
            }
        }
        outbox.close();
        far.read_to_end(&mut received).await?;
        Ok((sent, received))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn messages_arrive_whole_and_in_order_however_they_are_sent_and_read(
            capacity in prop_oneof![20..200_usize, 8000..20_000_usize],
            steps in prop::collection::vec(any_step(), 0..30),
        ) {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
            let patience = std::time::Duration::from_secs(30);
            let playing = async { tokio::time::timeout(patience, play(capacity, steps)).await };
            let (sent, received) = runtime.block_on(playing)??;
            prop_assert!(sent == received);
        }
    }
}
