//! The way in for every interface, and the one place where a caller's rights are checked.
//!
//! Each command and query on a study is a method of the least role that may use it: [`Reader`],
//! [`Worker`] or [`Admin`]. Only this module can make one, so no interface can forget the check.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use crate::access::{Caller, Role};
use crate::api::StudyDefinition;
use crate::engine::{Cache, CompiledStudy, ModelPool, StudyHandle, Workload};
use crate::error::Result;
use crate::store::Store;

#[derive(Clone)]
pub struct Service {
    store: Store,
    pool: Arc<ModelPool>,
    cache: Arc<Cache>,
}

/// The right to read one study, which need not exist.
pub struct Reader {
    service: Service,
    name: String,
}

/// The right to create it, to ask and to tell.
pub struct Worker(Reader);

/// The right to edit, correct, delete and import it.
pub struct Admin(Worker);

impl Service {
    pub fn new(store: Store) -> Self {
        Self { store, pool: Arc::new(ModelPool::new()), cache: Arc::default() }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn reader(&self, caller: &Caller, name: &str) -> Result<Reader> {
        self.admit(caller, Role::Reader, name)
    }

    pub fn worker(&self, caller: &Caller, name: &str) -> Result<Worker> {
        self.admit(caller, Role::Worker, name).map(Worker)
    }

    pub fn admin(&self, caller: &Caller, name: &str) -> Result<Admin> {
        self.admit(caller, Role::Admin, name).map(Worker).map(Admin)
    }

    fn admit(&self, caller: &Caller, role: Role, name: &str) -> Result<Reader> {
        caller.require(role, name)?;
        Ok(Reader { service: self.clone(), name: name.to_owned() })
    }

    /// Checks a definition, on the model pool.
    pub async fn compile(&self, definition: StudyDefinition) -> Result<CompiledStudy> {
        self.pool.turn(&Workload::default()).await.run(|| CompiledStudy::new(definition))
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

impl Reader {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn service(&self) -> &Service {
        &self.service
    }

    pub fn store(&self) -> &Store {
        &self.service.store
    }

    pub fn handle(&self) -> Arc<StudyHandle> {
        let Service { store, pool, cache } = &self.service;
        cache.get(&self.name, || StudyHandle::new(&self.name, store.clone(), pool.clone()))
    }
}

impl Deref for Worker {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.0
    }
}

impl Deref for Admin {
    type Target = Worker;

    fn deref(&self) -> &Worker {
        &self.0
    }
}
