//! Pieces of work that take turns, so that none can use up a time budget alone.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{LocalBoxFuture, join_all};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;

use super::pace::Pace;
use crate::base::Result;

/// Until each has had a turn. The server ends a scan that has waited for ten minutes.
const LONGEST_ROUND: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Turns {
    /// It is fair, so they come in the order in which they asked.
    queue: Arc<Mutex<()>>,
    /// With its end.
    current: RefCell<Option<(OwnedMutexGuard<()>, Instant)>>,
    waiting: Cell<u32>,
}

impl Turns {
    /// Does the `pieces` one after another, except that [`super::batch::for_each`] lets the next one go on
    /// when a turn is over. After an error, no more batches begin.
    pub async fn share(&self, pace: &Pace<'_>, pieces: Vec<LocalBoxFuture<'_, Result<()>>>) -> Result<()> {
        let first_error = RefCell::new(None);
        let in_turns = async |piece: LocalBoxFuture<'_, Result<()>>| {
            self.wait(pace).await;
            if let Err(cause) = async {
                pace.may_go_on()?;
                piece.await
            }
            .await
            {
                pace.note_a_failure();
                first_error.borrow_mut().get_or_insert(cause);
            }
            self.current.take();
        };
        let queue = self.queue.lock().await;
        // The first turn's length depends on how many wait, so all must have asked by then.
        let open = async { drop(queue) };
        tokio::join!(biased; join_all(pieces.into_iter().map(in_turns)), open);
        first_error.into_inner().map_or(Ok(()), Err)
    }

    /// Waits until each piece that is being shared has had a turn.
    pub async fn after_a_round(&self) {
        drop(self.queue.lock().await);
    }

    pub(super) fn is_over(&self) -> bool {
        self.current.borrow().as_ref().is_some_and(|(_, ends)| *ends <= Instant::now())
    }

    pub(super) async fn pass_on(&self, pace: &Pace<'_>) {
        self.current.take();
        self.wait(pace).await;
    }

    async fn wait(&self, pace: &Pace<'_>) {
        self.waiting.update(|count| count + 1);
        let turn = self.queue.clone().lock_owned().await;
        let round = pace.time_left().map_or(LONGEST_ROUND, |left| LONGEST_ROUND.min(left / 2));
        self.current.replace(Some((turn, Instant::now() + round / self.waiting.get())));
        self.waiting.update(|count| count - 1);
    }
}
