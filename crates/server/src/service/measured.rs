//! The numbers of an observation, a correction or a progress report, checked against a study's metrics.

use std::collections::BTreeMap;

use asktell_core::did_you_mean;

use super::Blueprint;
use crate::api::{Reading, Values};
use crate::error::{Error, Result};
use crate::{json, limits};

pub struct Measured {
    pub finite: Values,
    /// Says which objective was not a finite number.
    pub failure: Option<String>,
}

impl Measured {
    pub fn new<'a>(
        blueprint: &'a Blueprint,
        value: Option<Reading>,
        values: impl IntoIterator<Item = (&'a String, &'a Reading)>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut told: BTreeMap<&str, f64> =
            values.into_iter().map(|(name, told)| (name.as_str(), told.0)).collect();
        limits::at_most("values", told.len(), limits::METRICS, "metrics")?;
        if let Some(Reading(value)) = value
            && told.insert(blueprint.only_objective()?, value).is_some()
        {
            return Err(Error::invalid("value", "the objective is also in `values`; send it once"));
        }
        let mut measured = Self { finite: Values::new(), failure: None };
        for (name, number) in told {
            if !blueprint.declares(name) {
                limits::label("values", Some(name))?;
                if blueprint.problem.space().names().any(|parameter| parameter == name) {
                    let message = "is a parameter, not a metric; send it in `parameters`";
                    return Err(Error::invalid(format!("values.{name}"), message));
                }
                notes
                    .push(format!("{}; it is kept, but not modelled", undeclared(blueprint, name)));
            }
            if number.is_finite() {
                measured.finite.insert(name.to_owned(), number);
            } else if blueprint.is_objective(name) {
                measured.failure = Some(format!("`{name}` was {number}"));
            } else {
                notes.push(format!("`{name}` is {number}, so it is left missing"));
            }
        }
        Ok(measured)
    }

    pub fn has_declared(&self, blueprint: &Blueprint) -> bool {
        self.finite.keys().any(|name| blueprint.declares(name))
    }

    /// The error for a report that should have had one of the study's metrics.
    pub fn lacks_declared(&self, blueprint: &Blueprint) -> Error {
        let known =
            format!("the study's metrics are `{}`", blueprint.problem.metrics().join("`, `"));
        match self.finite.keys().next() {
            Some(name) => Error::invalid(
                format!("values.{name}"),
                format!("{} ({known})", undeclared(blueprint, name)),
            ),
            None => Error::invalid(
                "values",
                format!("send a finite `value` or `values` ({known}); {}", json::NO_NUMBER),
            ),
        }
    }
}

fn undeclared(blueprint: &Blueprint, name: &str) -> String {
    let nearest = did_you_mean(name, blueprint.problem.metrics().iter().map(String::as_str));
    let hint = nearest.map(|nearest| format!(" (did you mean `{nearest}`?)")).unwrap_or_default();
    format!("`{name}` is not a metric of this study{hint}")
}
