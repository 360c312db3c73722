//! Renewing the leases of the trials in hand.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;
use serde_json::json;

use super::display::Display;
use crate::client::Client;

pub struct Leases {
    pub length: Duration,
    /// Ids by ticket.
    trials: Mutex<BTreeMap<String, u64>>,
}

impl Leases {
    pub fn start(
        client: Client,
        display: Arc<Display>,
        study: &str,
        length: Duration,
    ) -> Arc<Self> {
        let leases = Arc::new(Self { length, trials: Mutex::default() });
        let (watched, path) = (Arc::downgrade(&leases), format!("/studies/{study}/trials"));
        std::thread::spawn(move || {
            while let Some(trials) = watched.upgrade().map(|leases| leases.trials().clone()) {
                let start = Instant::now();
                for (ticket, id) in trials {
                    // The next round makes up for a failure: it revives a trial that has expired.
                    let request = client.request("POST", &format!("{path}/{id}/progress"));
                    let answer = client.send(request, json!({"ticket": ticket}).to_string());
                    let answer = answer.and_then(|body| client.read::<IgnoredAny>(body));
                    if answer.is_err_and(|failure| failure.is_about_a_lost_trial()) {
                        display.say_once(&format!(
                            "warning: the study no longer has this run's trial {id}"
                        ));
                    }
                }
                std::thread::sleep((length / 4).saturating_sub(start.elapsed()));
            }
        });
        leases
    }

    pub fn trials(&self) -> MutexGuard<'_, BTreeMap<String, u64>> {
        self.trials.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
