//! What a user knows about a metric before measuring it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Invalid, did_you_mean};

/// Facts about an objective, or about a metric of the outcome constraints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MetricSpec {
    pub name: String,
    /// The least that its true value can be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// The most that its true value can be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
}

const UNBOUNDED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

impl MetricSpec {
    fn range(&self) -> Result<(f64, f64), Invalid> {
        for (field, end) in [("min", self.min), ("max", self.max)] {
            if end.is_some_and(|end| !end.is_finite()) {
                return Err(Invalid::new(field, "must be finite; leave it out for no bound"));
            }
        }
        let (min, max) = (self.min.unwrap_or(UNBOUNDED.0), self.max.unwrap_or(UNBOUNDED.1));
        if min >= max {
            return Err(Invalid::new("min", format!("must be below `max`, which is {max}")));
        }
        Ok((min, max))
    }

    fn find(&self, metrics: &[String]) -> Result<usize, Invalid> {
        metrics.iter().position(|name| *name == self.name).ok_or_else(|| {
            let hint = did_you_mean(&self.name, metrics.iter().map(String::as_str))
                .map(|nearest| format!("; did you mean `{nearest}`?"))
                .unwrap_or_default();
            let fault = "is neither an objective nor in an outcome constraint";
            Invalid::new("name", format!("`{}` {fault}{hint}", self.name))
        })
    }
}

/// The range of each of `metrics`. `check` may refuse a metric's range.
pub(super) fn ranges(
    specs: &[MetricSpec],
    metrics: &[String],
    check: impl Fn(usize, (f64, f64)) -> Result<(), Invalid>,
) -> Result<Vec<(f64, f64)>, Invalid> {
    let mut ranges = vec![None; metrics.len()];
    for (index, spec) in specs.iter().enumerate() {
        let declared = spec.find(metrics).and_then(|metric| {
            let range = spec.range()?;
            if ranges[metric].replace(range).is_some() {
                return Err(Invalid::new("name", format!("`{}` is named twice", spec.name)));
            }
            check(metric, range)
        });
        declared.map_err(|fault| fault.under(&format!("metrics[{index}]")))?;
    }
    Ok(ranges.into_iter().map(|range| range.unwrap_or(UNBOUNDED)).collect())
}
