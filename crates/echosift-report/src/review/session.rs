//! What all the requests of a review share.

use std::sync::Arc;

use echosift::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::book::Book;
use super::keys::Keys;
use super::likeness::{Likeness, Status};

/// What the server's threads share.
pub(super) struct Session {
    pub title: String,
    pub book: Book,
    pub keys: Keys,
    pub likeness: Likeness,
    /// For pictures and sounds. A verdict never waits for it.
    pub pool: ThreadPool,
}

impl Session {
    /// Starts to embed the rows, unless that has been done.
    pub fn embed(self: &Arc<Self>) -> Result<Status> {
        if self.likeness.claim() {
            // On threads of its own, so that no picture has to queue behind it.
            let (pool, shared) = (pool(self.pool.current_num_threads())?, self.clone());
            std::thread::spawn(move || pool.install(|| shared.likeness.embed(&shared.book)));
        }
        self.likeness.status(&self.book)
    }
}

pub(super) fn pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::Data(format!("no threads could be started: {cause}").into()))
}
