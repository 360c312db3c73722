//! The numbers of an observation, a correction or a progress report, checked against a study's metrics.

use std::collections::BTreeMap;

use asktell_core::did_you_mean;

use crate::api::{Reading, Values};
use crate::engine::CompiledStudy;
use crate::error::{Error, Result};
use crate::{json, limits};

pub struct Measured {
    pub finite: Values,
    /// Says which objective was not a finite number.
    pub failure: Option<String>,
    /// Undeclared names that look like a declared metric which is absent, and that metric.
    slips: Vec<(String, String)>,
}

impl Measured {
    pub fn new<'a>(
        compiled: &'a CompiledStudy,
        value: Option<Reading>,
        values: impl IntoIterator<Item = (&'a String, &'a Reading)>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut told: BTreeMap<&str, f64> =
            values.into_iter().map(|(name, told)| (name.as_str(), told.0)).collect();
        limits::at_most("values", told.len(), limits::METRICS, "metrics")?;
        if let Some(Reading(value)) = value
            && told.insert(compiled.only_objective()?, value).is_some()
        {
            return Err(Error::invalid("value", "the objective is also in `values`; send it once"));
        }
        let mut measured = Self { finite: Values::new(), failure: None, slips: Vec::new() };
        for (&name, &number) in &told {
            if !compiled.declares(name) {
                limits::label("values", Some(name))?;
                if compiled.problem.space().names().any(|parameter| parameter == name) {
                    let message = "is a parameter, not a metric; send it in `parameters`";
                    return Err(Error::invalid(format!("values.{name}"), message));
                }
                let mut absent = compiled
                    .problem
                    .metrics()
                    .iter()
                    .filter(|metric| !told.contains_key(metric.as_str()));
                let meant = absent.find(|metric| is_slip_for(name, metric));
                measured.slips.extend(meant.map(|meant| (name.to_owned(), meant.clone())));
                notes.push(format!("{}; it is kept, but not modelled", undeclared(compiled, name)));
            }
            if number.is_finite() {
                measured.finite.insert(name.to_owned(), number);
                notes.extend(out_of_range(compiled, name, number));
            } else if compiled.is_objective(name) {
                measured.failure = Some(format!("`{name}` was {number}"));
            } else {
                notes.push(format!("`{name}` is {number}, so it is left missing"));
            }
        }
        Ok(measured)
    }

    /// Refuses a result that a slip in its name would hide from the model, unless it `is_deliberate`.
    pub fn check_spelling(&self, is_deliberate: impl Fn(&str) -> bool) -> Result<()> {
        let Some((name, meant)) = self.slips.iter().find(|(name, _)| !is_deliberate(name)) else {
            return Ok(());
        };
        let message = format!(
            "`{name}` is not a metric of this study (did you mean `{meant}`?); if it is something \
             else, send it together with `{meant}`, or in `metadata`"
        );
        Err(Error::invalid(format!("values.{name}"), message))
    }

    pub fn has_declared(&self, compiled: &CompiledStudy) -> bool {
        self.finite.keys().any(|name| compiled.declares(name))
    }

    /// The error for a report that should have had one of the study's metrics.
    pub fn lacks_declared(&self, compiled: &CompiledStudy) -> Error {
        let known =
            format!("the study's metrics are `{}`", compiled.problem.metrics().join("`, `"));
        match self.finite.keys().next() {
            Some(name) => Error::invalid(
                format!("values.{name}"),
                format!("{} ({known})", undeclared(compiled, name)),
            ),
            None => Error::invalid(
                "values",
                format!("send a finite `value` or `values` ({known}); {}", json::NO_NUMBER),
            ),
        }
    }
}

/// Noise can carry a true measurement past a bound, so this is a warning and no refusal.
fn out_of_range(compiled: &CompiledStudy, name: &str, number: f64) -> Option<String> {
    let metric = compiled.problem.metrics().iter().position(|metric| metric == name)?;
    let bound = match compiled.problem.range(metric) {
        (min, _) if number < min => format!("below its `min` of {min}"),
        (_, max) if number > max => format!("above its `max` of {max}"),
        _ => return None,
    };
    Some(format!("`{name}` is {number}, {bound}; it is stored as told"))
}

fn undeclared(compiled: &CompiledStudy, name: &str) -> String {
    let nearest = did_you_mean(name, compiled.problem.metrics().iter().map(String::as_str));
    let hint = nearest.map(|nearest| format!(" (did you mean `{nearest}`?)")).unwrap_or_default();
    format!("`{name}` is not a metric of this study{hint}")
}

/// Whether `written` is surely meant as `name`: it differs in case, spacing, a unit or a keystroke.
/// Stricter than [`did_you_mean`], since `val_loss`, `cost` and `loss2` are all fair beside `loss`.
pub fn is_slip_for(written: &str, name: &str) -> bool {
    fn letters(text: &str) -> String {
        let stem = text.split(['(', '[']).next().filter(|stem| !stem.is_empty()).unwrap_or(text);
        let kept = stem.chars().take(limits::NAME).filter(|letter| letter.is_alphanumeric());
        kept.flat_map(char::to_lowercase).collect()
    }
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let (plain, meant) = (letters(written), letters(name));
    let keystrokes = match meant.chars().count() {
        0 => return false,
        1..4 => 0,
        4..12 => 1,
        _ => 2,
    };
    digits(written) == digits(name)
        && plain.chars().count().abs_diff(meant.chars().count()) <= keystrokes
        && strsim::osa_distance(&plain, &meant) <= keystrokes
}
