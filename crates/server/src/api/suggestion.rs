//! Asking for trials, and queueing one's own.

use std::sync::Arc;

use asktell_core::AskStrategy;
use asktell_core::space::Settings;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{Metadata, Trial};

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"count": 2})))]
pub struct SuggestRequest {
    /// How many (1).
    #[schema(minimum = 1, maximum = 1000)]
    pub count: Option<usize>,
    /// A label for whoever runs these trials.
    pub worker: Option<String>,
    /// Hand back this worker's pending trials first.
    #[serde(default)]
    pub resume: bool,
    /// Overrides the study's.
    pub lease_seconds: Option<f64>,
    /// Values that are given this time, such as measured humidity.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub fixed: Settings,
    /// Extra rules this time.
    #[serde(default)]
    pub constraints: Vec<String>,
    /// Parameters that take one value across the batch, chosen by the service.
    #[serde(default)]
    pub shared: Vec<String>,
    /// Choose only among these points.
    #[serde(default, deserialize_with = "candidates")]
    #[schema(value_type = Option<Vec<Object>>)]
    pub candidates: Option<Vec<Settings>>,
    /// Points that are already pending or finished may be suggested.
    #[serde(default)]
    pub allow_repeats: bool,
    #[serde(default)]
    pub strategy: AskStrategy,
}

fn candidates<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Vec<Settings>>, D::Error> {
    #[derive(Deserialize)]
    struct Candidates(#[serde(deserialize_with = "super::rows")] Vec<Settings>);
    Ok(Option::<Candidates>::deserialize(reader)?.map(|candidates| candidates.0))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    BudgetReached,
    SpaceExhausted,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Suggested {
    #[schema(value_type = Vec<Trial>)]
    pub trials: Vec<Arc<Trial>>,
    /// Why there are fewer trials than were asked for.
    pub shortfall: Option<Shortfall>,
}

/// A point of one's own, which `suggest` hands out before any other.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QueuedPoint {
    #[schema(value_type = Object)]
    pub parameters: Settings,
    /// The point is queued only if the study has no trial with this key.
    pub key: Option<String>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub metadata: Metadata,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QueuedPoints {
    #[serde(deserialize_with = "super::rows")]
    pub trials: Vec<QueuedPoint>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
pub enum QueueRequest {
    One(QueuedPoint),
    Many(QueuedPoints),
}
