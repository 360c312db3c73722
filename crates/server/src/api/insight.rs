//! Predictions, the model's report and advice.

use std::collections::BTreeMap;

use asktell_core::insight::{Expectation, LeaveOneOut, LengthScale, ModelWarning};
use asktell_core::space::Settings;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"points": [{"sugar": 120}]})))]
pub struct PredictRequest {
    /// Values by parameter. They may break bounds, steps and rules.
    #[serde(deserialize_with = "super::rows")]
    #[schema(value_type = Vec<Object>)]
    pub points: Vec<Settings>,
    /// Also return `log_acquisition`.
    #[serde(default)]
    pub acquisition: bool,
}

/// Each list but `warnings` has one entry for each point. Pending trials change none of them.
#[derive(Default, Serialize, ToSchema)]
pub struct Predictions {
    /// By metric. One that has no model yet is left out.
    pub predictions: Vec<BTreeMap<String, Expectation>>,
    /// The chance that a new measurement meets all outcome constraints. Null while one of their
    /// metrics has no result.
    pub probability_feasible: Vec<Option<f64>>,
    /// The chance that a trial does not fail. Null until some have failed and some have not.
    pub probability_success: Vec<Option<f64>>,
    /// Whether the point keeps to the bounds, steps and rules.
    pub legal: Vec<bool>,
    /// The logarithm of the study's acquisition. Only its differences mean anything. Null where it
    /// is nothing, or there is no model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_acquisition: Option<Vec<Option<f64>>>,
    pub warnings: Vec<String>,
}

/// The models that the next suggestion would use.
#[derive(Serialize, ToSchema)]
pub struct ModelReport {
    /// A metric has a model once two of its results differ.
    pub metrics: BTreeMap<String, MetricModel>,
    /// What may be stalling the search, each with its cure.
    pub warnings: Vec<ModelWarning>,
}

#[derive(Serialize, ToSchema)]
pub struct MetricModel {
    /// How many results it is fitted to. In a large study with exact results, these are the most telling ones.
    pub results: usize,
    /// The trials whose values it leaves out for now, because the other results contradict them.
    pub set_aside: Vec<u64>,
    pub hyperparameters: Hyperparameters,
    /// By parameter: its total Sobol index under the predicted mean, scaled so that all sum to 1.
    pub importance: BTreeMap<String, f64>,
    pub leave_one_out: LeaveOneOut,
}

#[derive(Serialize, ToSchema)]
pub struct Hyperparameters {
    /// The kernel that was fitted, such as `matern52 + quadratic`.
    pub kernel: String,
    /// For each parameter that the kernel depends on.
    pub length_scales: BTreeMap<String, LengthScale>,
    /// Of the function around its trend, in the metric's units at its median.
    pub signal_sd: f64,
    /// Of a typical result, in the metric's units at its median.
    pub noise_sd: f64,
    /// The output warp: 0 is none, more squeezes a tail of bad results, and less a few peaks.
    pub warp: f64,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AdviceQuery {
    /// The smallest gain worth going on for, in the objective's units, or with several objectives in
    /// hypervolume. By default 1 % of the gain so far, and at least half the noise.
    #[param(minimum = 0)]
    pub min_gain: Option<f64>,
}

/// One side of an outcome constraint, as the service reads it.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct OutcomeBound {
    pub metric: String,
    pub limit: f64,
    /// The metric must be below the limit, not above it.
    pub upper: bool,
    /// The limit itself is not allowed.
    pub strict: bool,
}

impl OutcomeBound {
    /// Of constraints that have been checked.
    pub fn all(constraints: &[String]) -> Vec<Self> {
        let bounds = constraints.iter().flat_map(|text| asktell_core::parse_bounds(text)).flatten();
        bounds
            .map(|asktell_core::Bound { metric, limit, upper, strict }| Self {
                metric,
                limit,
                upper,
                strict,
            })
            .collect()
    }
}
