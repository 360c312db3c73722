//! Recovering from a database that goes silent, as in a failover.
//!
//! Its sockets then neither answer nor break. sqlx sets no keepalive and pings a connection before
//! it frees its place, so the pool would stay full of dead connections, and their queries would wait.

use std::sync::{PoisonError, RwLock};

use sqlx::AnyPool;

use super::{Dialect, Store};
use crate::error::{Error, Result};

/// A pool that can be replaced.
pub(super) struct Pool(RwLock<AnyPool>);

impl Pool {
    pub fn new(pool: AnyPool) -> Self {
        Self(RwLock::new(pool))
    }

    pub fn get(&self) -> AnyPool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, pool: AnyPool) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = pool;
    }
}

impl Store {
    /// Lets later work start on new connections.
    pub(super) fn renew_connections(&self) {
        if self.0.dialect != Dialect::Postgres {
            return;
        }
        let old = self.0.readers.get();
        let new = old.options().clone().connect_lazy_with((*old.connect_options()).clone());
        self.0.readers.set(new.clone());
        self.0.writers.set(new);
        tokio::spawn(async move { old.close().await });
    }

    /// Also gives up on all work that [waits](Self::unless_abandoned) on the old ones.
    pub(super) fn abandon_connections(&self) {
        self.renew_connections();
        self.0.abandoned.notify_waiters();
    }

    /// Drops `work` if the connections are given up meanwhile. It may or may not have committed.
    pub async fn unless_abandoned<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let abandoned = self.0.abandoned.notified();
        tokio::select! {
            biased;
            result = work => Ok(result),
            () = abandoned => Err(Error::unavailable("a connection went silent")),
        }
    }

    pub fn busy_connections(&self) -> usize {
        let busy = |pool: AnyPool| (pool.size() as usize).saturating_sub(pool.num_idle());
        let shares_one_pool = self.0.dialect == Dialect::Postgres;
        busy(self.0.readers.get()) + if shares_one_pool { 0 } else { busy(self.0.writers.get()) }
    }
}
