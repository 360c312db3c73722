//! The result of one run: one line of a JSON Lines file.

use serde::{Deserialize, Serialize};

use crate::draw::mean;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub group: String,
    pub problem: String,
    pub seed: u64,
    pub dimensions: usize,
    /// See [`crate::baseline::Baseline`].
    pub floor: f64,
    pub random: f64,
    pub asks: usize,
    pub ask_seconds: f64,
    /// Noise-free regret after each evaluation, without the floor.
    pub curve: Vec<f32>,
}

impl Record {
    /// The mean logarithm of regret plus the floor, from this evaluation on.
    pub fn log_regret(&self, from: usize) -> f64 {
        let logs = self.curve[from..].iter().map(|&regret| (f64::from(regret) + self.floor).ln());
        mean(&Vec::from_iter(logs))
    }
}

pub fn read(path: &str) -> Result<Vec<Record>, String> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
    let records =
        serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Record>, _>>();
    let records = records.map_err(|error| format!("{path}: {error}"))?;
    match records.iter().find(|record| record.curve.is_empty()) {
        Some(record) => {
            Err(format!("{path}: {} seed {} has no curve", record.problem, record.seed))
        }
        None => Ok(records),
    }
}
