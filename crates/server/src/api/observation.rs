//! Telling: results, corrections and progress.

use std::collections::BTreeMap;
use std::sync::Arc;

use asktell_core::space::Settings;
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, Schema, Type};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use super::{Metadata, State, Time, Trial, Values, present};
use crate::json::NO_NUMBER;

/// A measured number, which may be NaN or infinite.
#[derive(Clone, Copy, Debug)]
pub struct Reading(pub f64);

impl<'de> Deserialize<'de> for Reading {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Number;

        impl Visitor<'_> for Number {
            type Value = f64;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a number without quotes, or \"NaN\" or \"Infinity\"")
            }

            fn visit_f64<E>(self, number: f64) -> Result<f64, E> {
                Ok(number)
            }

            fn visit_i64<E>(self, number: i64) -> Result<f64, E> {
                Ok(number as f64)
            }

            fn visit_u64<E>(self, number: u64) -> Result<f64, E> {
                Ok(number as f64)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<f64, E> {
                let is_word = !text.contains(|letter: char| letter.is_ascii_digit());
                let number = text.parse().ok().filter(|_| is_word);
                number.ok_or_else(|| E::invalid_type(de::Unexpected::Str(text), &self))
            }

            fn visit_unit<E: de::Error>(self) -> Result<f64, E> {
                Err(E::custom(format!("null is not a result; {NO_NUMBER}")))
            }
        }

        deserializer.deserialize_any(Number).map(Self)
    }
}

impl PartialSchema for Reading {
    fn schema() -> RefOr<Schema> {
        let words = ["NaN", "Infinity", "-Infinity"];
        OneOfBuilder::new()
            .item(ObjectBuilder::new().schema_type(Type::Number))
            .item(ObjectBuilder::new().schema_type(Type::String).enum_values(Some(words)))
            .description(Some(
                "A measured number. An objective that is not finite fails the trial.",
            ))
            .into()
    }
}

impl ToSchema for Reading {}

/// Reads values by metric. Of two for one metric, a plain map would silently keep the last.
fn each_once<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    struct ByMetric<T>(std::marker::PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for ByMetric<T> {
        type Value = BTreeMap<String, T>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("numbers by metric, such as {\"yield\": 0.5}")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut values = BTreeMap::new();
            while let Some((name, value)) = map.next_entry()? {
                if values.contains_key(&name) {
                    return Err(de::Error::custom(format!("`{name}` is given twice")));
                }
                values.insert(name, value);
            }
            Ok(values)
        }
    }

    deserializer.deserialize_map(ByMetric(std::marker::PhantomData))
}

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It has a result. Values imply this.
    Completed,
    /// These settings do not work: the search learns to avoid them.
    Failed,
    /// It was ended early. Its progress informs the search, and it is never the best.
    Stopped,
    /// No result, for a reason apart from the settings. It teaches nothing and frees its place.
    Abandoned,
}

impl From<Ending> for State {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Completed => Self::Completed,
            Ending::Failed => Self::Failed,
            Ending::Stopped => Self::Stopped,
            Ending::Abandoned => Self::Abandoned,
        }
    }
}

/// The outcome of a trial, or with no `trial`, a result from elsewhere.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"trial": 1, "value": 7.5})))]
pub struct Observation {
    pub trial: Option<u64>,
    /// The trial's `ticket`. If it has another, nothing is stored.
    pub ticket: Option<String>,
    /// The result, for a study with one objective.
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub value: Option<Reading>,
    /// Results by metric. They merge with those already told.
    #[serde(default, deserialize_with = "each_once")]
    pub values: BTreeMap<String, Reading>,
    /// The known noise of these results, by metric.
    #[serde(default, deserialize_with = "each_once")]
    #[schema(value_type = BTreeMap<String, f64>)]
    pub stderr: Values,
    /// What was really run: all parameters for a result from elsewhere, else those that differ.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub parameters: Settings,
    pub state: Option<Ending>,
    pub reason: Option<String>,
    /// A result from elsewhere is added only if the study has no trial with this key.
    pub key: Option<String>,
    pub worker: Option<String>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub metadata: Metadata,
    #[serde(skip)]
    pub restored: Option<super::Restored>,
    #[serde(skip)]
    pub file_rows: Option<u64>,
}

/// Stored all or nothing.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Observations {
    #[serde(deserialize_with = "super::rows")]
    pub observations: Vec<Observation>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
pub enum ObserveRequest {
    One(Box<Observation>),
    Many(Observations),
}

/// The trials as they now stand, in the order of the request.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Recorded {
    #[schema(value_type = Vec<Trial>)]
    pub trials: Vec<Arc<Trial>>,
    /// How many of them this request added to the study.
    pub added: u64,
    pub warnings: Vec<String>,
}

/// Maps merge by key, and a `null` removes its key.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// The trial's `ticket`. If it has another, nothing is stored.
    pub ticket: Option<String>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub value: Option<Reading>,
    #[serde(default, deserialize_with = "each_once")]
    #[schema(value_type = BTreeMap<String, Option<f64>>)]
    pub values: BTreeMap<String, Option<Reading>>,
    #[serde(default, deserialize_with = "each_once")]
    pub stderr: BTreeMap<String, Option<f64>>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub parameters: Settings,
    pub state: Option<Ending>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub reason: Option<Option<String>>,
    pub worker: Option<String>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub metadata: Metadata,
    /// Keep the trial, but hide it from the model and from `best`.
    pub excluded: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Corrected {
    #[serde(flatten)]
    #[schema(value_type = Trial)]
    pub trial: Arc<Trial>,
    pub warnings: Vec<String>,
}

/// An intermediate result. An empty one only renews the lease.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"step": 3, "value": 0.4})))]
pub struct Progress {
    /// The trial's `ticket`. If it has another, nothing is stored.
    pub ticket: Option<String>,
    /// The epoch, or any count that grows. A repeated step overwrites.
    pub step: Option<u64>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub value: Option<Reading>,
    #[serde(default, deserialize_with = "each_once")]
    pub values: BTreeMap<String, Reading>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    /// Advice to end the trial and report it `stopped`. Also true once the trial has ended.
    pub stop: bool,
    pub state: State,
    pub expires_at: Option<Time>,
}

/// One step of a learning curve.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub step: u64,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub values: Values,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ReportPage {
    pub progress: Vec<Report>,
    /// Send this as `after` for the next page. `null` on the last.
    pub next: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The `next` of the page before.
    pub after: Option<u64>,
    /// The most to return (1,000).
    #[param(minimum = 1, maximum = 10000)]
    pub limit: Option<usize>,
}
