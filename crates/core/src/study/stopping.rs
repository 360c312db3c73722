//! Early stopping: whether a running trial has fallen too far behind the others to be worth finishing.

use serde::de::{self, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// A trial is compared with this many others: the latest that got as far. The search keeps improving, so against all
/// earlier trials nearly every new one would look good, and little would be saved.
pub const PEERS: usize = 11;
/// ASHA's rungs are this factor apart, and one trial in this many passes each.
const REDUCTION: u64 = 3;
/// A median of fewer trials than this is mostly luck.
const MEDIAN_PEERS: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StoppingRule {
    /// Never stop.
    #[default]
    None,
    /// At each step, stop a trial that is worse than the median of those that got as far.
    Median,
    /// At steps `min_step` × 1, 3, 9, …, stop a trial that is not in the best third of those that got as far.
    Asha,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StoppingSettings {
    #[serde(rename = "type")]
    pub rule: StoppingRule,
    /// No trial is stopped before this step (1).
    pub min_step: Option<u64>,
}

/// Decides `stop` in the answer to a progress report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum EarlyStopping {
    Rule(StoppingRule),
    Settings(StoppingSettings),
}

impl Default for EarlyStopping {
    fn default() -> Self {
        Self::Rule(StoppingRule::None)
    }
}

// Written out because `untagged` would hide which name or field is wrong.
impl<'de> Deserialize<'de> for EarlyStopping {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> de::Visitor<'de> for Either {
            type Value = EarlyStopping;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str(r#""none", "median", "asha", or {"type": …, "min_step": …}"#)
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
                StoppingRule::deserialize(de::value::StrDeserializer::new(name))
                    .map(EarlyStopping::Rule)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Ok(match StoppingSettings::deserialize(MapAccessDeserializer::new(map))? {
                    StoppingSettings { rule, min_step: None } => EarlyStopping::Rule(rule),
                    settings => EarlyStopping::Settings(settings),
                })
            }
        }

        deserializer.deserialize_any(Either)
    }
}

impl EarlyStopping {
    pub fn rule(self) -> StoppingRule {
        match self {
            Self::Rule(rule) | Self::Settings(StoppingSettings { rule, .. }) => rule,
        }
    }

    pub fn min_step(self) -> u64 {
        match self {
            Self::Settings(StoppingSettings { min_step: Some(step), .. }) => step,
            _ => 1,
        }
    }

    /// Whether a report at `step` is compared with other trials, given the trial's report before it.
    pub fn is_due(self, previous: Option<u64>, step: u64) -> bool {
        match self.rule() {
            StoppingRule::None => false,
            StoppingRule::Median => step >= self.min_step(),
            StoppingRule::Asha => {
                let first = self.min_step().max(1);
                std::iter::successors(Some(first), |rung| rung.checked_mul(REDUCTION))
                    .find(|&rung| Some(rung) > previous)
                    .is_some_and(|rung| rung <= step)
            }
        }
    }

    /// Whether a trial is behind on one objective; larger is better. `recent` holds its last few values, the latest
    /// first, and `peers` those of the other trials at this step.
    pub fn is_behind(self, recent: &[f64], peers: &[f64]) -> bool {
        let ahead_of = |own: f64| peers.iter().filter(|&&peer| peer > own).count();
        match (self.rule(), recent.first()) {
            (StoppingRule::None, _) | (_, None) => false,
            // It judges every step, so one noisy value must not be enough.
            (StoppingRule::Median, _) => {
                peers.len() >= MEDIAN_PEERS
                    && recent.iter().all(|&own| 2 * ahead_of(own) > peers.len())
            }
            (StoppingRule::Asha, Some(&own)) => {
                let field = peers.len() + 1;
                field >= REDUCTION as usize && ahead_of(own) >= field.div_ceil(REDUCTION as usize)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> EarlyStopping {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn asha_judges_the_first_report_at_or_past_each_rung() {
        let asha = read(r#"{"type": "asha", "min_step": 2}"#);
        let due = |stride: u64| -> Vec<u64> {
            let steps = (0..60_u64).step_by(stride as usize);
            steps.filter(|&step| asha.is_due(step.checked_sub(stride), step)).collect()
        };
        assert_eq!(due(1), [2, 6, 18, 54]);
        assert_eq!(due(5), [5, 10, 20, 55]);
        assert!(!asha.is_due(Some(u64::MAX - 1), u64::MAX));
    }

    #[test]
    fn asha_keeps_the_best_third() {
        let (asha, peers) = (read(r#""asha""#), [1.0, 2.0, 3.0, 4.0, 5.0]);
        assert!(!asha.is_behind(&[4.5], &peers));
        assert!(asha.is_behind(&[3.5], &peers));
        assert!(!asha.is_behind(&[0.0], &peers[..1]));
        assert!(!asha.is_behind(&[1.0], &[1.0; 9]));
    }

    #[test]
    fn the_median_rule_forgives_one_bad_value() {
        let (median, peers) = (read(r#"{"type": "median"}"#), [1.0, 2.0, 3.0, 4.0, 5.0]);
        assert!(median.is_behind(&[2.5, 2.0], &peers));
        assert!(!median.is_behind(&[2.5, 3.5], &peers));
        assert!(!median.is_behind(&[3.0], &peers));
        assert!(!median.is_behind(&[0.0], &peers[..4]));
    }
}
