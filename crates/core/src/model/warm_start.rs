//! What one call leaves for the next to start from. It is stored, so its JSON names never change.

use serde::{Deserialize, Serialize};

use super::SetAside;

/// Hyperparameters from earlier calls. Suggestions depend on it, so it is stored with the study; any
/// state of it, the empty one included, gives sound ones.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WarmStart {
    /// By metric.
    pub(super) metrics: Vec<FitState>,
    pub(super) success: FitState,
    pub(crate) scalarized: FitState,
    #[serde(skip_serializing_if = "SetAside::is_empty")]
    pub(super) set_aside: SetAside,
}

impl WarmStart {
    /// What the last fit set aside.
    pub fn set_aside(&self) -> &SetAside {
        &self.set_aside
    }
}

/// What one quantity's earlier rounds found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FitState {
    /// By family, [packed](pack).
    pub(super) thetas: Vec<Vec<i32>>,
    pub(super) leader: usize,
    pub(super) rounds: usize,
    /// The finished trials at the last round, and the log likelihood per result then, in thousandths.
    pub(super) trials: usize,
    pub(super) fitness: i64,
    /// The trials that are left out of the model.
    #[serde(rename = "strays", skip_serializing_if = "Vec::is_empty")]
    pub(super) outliers: Vec<u64>,
    /// The rounds of the model without infeasible trials, and whether that is the one in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) feasible_only: Option<Box<FitState>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) omits_infeasible: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) notes: Option<StructureState>,
    /// The rounds of the model of all results, where a selection would be biased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unbiased: Option<Box<FitState>>,
}

impl FitState {
    /// Makes the next fit hold a round, because the quantity itself has changed.
    pub fn expire(&mut self) {
        self.trials = 0;
    }
}

/// What an additive model or a chain remembers. Numbers are [packed](pack).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StructureState {
    /// Of the data that they were made from.
    pub fingerprint: u32,
    /// For an additive model: each parameter's group, and the best hyperparameters.
    pub groups: Vec<usize>,
    pub theta: Vec<i32>,
    /// For MCMC: the last draws, then the logarithms of the chain's scales and step.
    pub draws: Vec<Vec<i32>>,
    pub tuning: Vec<i32>,
}

/// In thousandths, which keeps the stored text short and reads back exactly.
pub fn pack(theta: &[f64]) -> Vec<i32> {
    theta.iter().map(|value| (value * 1e3).round() as i32).collect()
}

pub fn unpack(packed: &[i32]) -> Vec<f64> {
    packed.iter().map(|&value| f64::from(value) / 1e3).collect()
}
