//! The study service: everything between a typed request and the database.
//!
//! Each study in use has a [`Live`] on this replica. Its writer ([`writer`]) commits changes in groups
//! and keeps a [`ledger`] of the study; its planner ([`planner`]) serves waiting asks from one fit.

mod blueprint;
mod cache;
mod catch_up;
mod content;
mod correct;
mod draft;
mod edit;
mod export;
mod import;
mod insight;
mod issue;
mod ledger;
mod lines;
mod mailbox;
mod measured;
mod model;
mod observe;
mod planner;
mod pool;
mod precondition;
mod progress;
mod projection;
mod propose;
mod queue;
mod reads;
mod reply;
mod studies;
mod succession;
mod writer;

use std::sync::Arc;
use std::time::Duration;

pub use blueprint::Blueprint;
pub use measured::is_slip_for;
pub use model::Snapshot;
pub use observe::Batch;
pub use pool::offload;
pub use precondition::Precondition;
pub use reads::Current;
pub use reply::{IdempotencyKey, Reply};

use crate::store::Store;
use cache::{Cache, Live};
use pool::ModelPool;

#[derive(Clone)]
pub struct Service {
    store: Store,
    pool: Arc<ModelPool>,
    cache: Arc<Cache>,
}

impl Service {
    pub fn new(store: Store) -> Self {
        Self { store, pool: Arc::new(ModelPool::new()), cache: Arc::default() }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    fn live(&self, name: &str) -> Arc<Live> {
        self.cache.get(name, || Live::new(name, self.store.clone(), self.pool.clone()))
    }

    /// Trims the cache and deletes old idempotency keys, for as long as it is polled.
    pub async fn keep_tidy(self) {
        let trim = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                self.cache.trim();
            }
        };
        let forget = async {
            // The first round comes soon, since a server may never run for long.
            for seconds in std::iter::once(2).chain(std::iter::repeat(600)) {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                // A failure has been logged, and the next round makes up for it.
                let _ = self.store.forget_old_replies().await;
            }
        };
        tokio::join!(trim, forget);
    }
}
