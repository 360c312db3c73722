//! Renewing the leases of the trials in hand.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use crate::client::Client;

pub struct Leases {
    pub length: Duration,
    trials: Mutex<BTreeSet<u64>>,
}

impl Leases {
    pub fn start(client: Client, study: &str, length: Duration) -> Arc<Self> {
        let leases = Arc::new(Self { length, trials: Mutex::default() });
        let (watched, path) = (Arc::downgrade(&leases), format!("/studies/{study}/trials"));
        std::thread::spawn(move || {
            while let Some(trials) = watched.upgrade().map(|leases| leases.trials().clone()) {
                let start = Instant::now();
                for id in trials {
                    // The next round makes up for a failure: it revives a trial that has expired.
                    let request = client.request("POST", &format!("{path}/{id}/progress"));
                    let _ =
                        client.send(request, "").and_then(|body| client.read::<IgnoredAny>(body));
                }
                std::thread::sleep((length / 4).saturating_sub(start.elapsed()));
            }
        });
        leases
    }

    pub fn trials(&self) -> MutexGuard<'_, BTreeSet<u64>> {
        self.trials.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
