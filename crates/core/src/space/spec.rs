//! A parameter as users define it, and the checks that turn it into a domain.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use utoipa::ToSchema;

use super::choices::{Choices, label};
use super::parameter::{Domain, plain_number};
use super::range::{EXACT, Grid, Range};
use crate::Invalid;

const MAX_NAME_BYTES: usize = 255;
const MAX_VALUES: usize = 10_000;
const MAX_DESCRIPTORS: usize = 2_000;
/// Squares of values must stay finite.
const MAX_MAGNITUDE: f64 = 1e150;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParameterType {
    Float,
    Int,
    Ordinal,
    Categorical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    Linear,
    Log,
}

/// One setting that the search may vary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ParameterSpec {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ParameterType,
    /// The inclusive lower bound of a `float` or `int`.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "plain")]
    pub min: Option<f64>,
    /// The inclusive upper bound of a `float` or `int`.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "plain")]
    pub max: Option<f64>,
    /// The distance between values, counted from `min`.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "plain")]
    pub step: Option<f64>,
    /// `log` searches evenly across orders of magnitude.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
    /// The value is exactly 0 or within the bounds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow_zero: Option<bool>,
    /// `min` and `max` are the same setting, as with an angle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub periodic: Option<bool>,
    /// The strings, numbers or booleans of an `ordinal` or `categorical`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<Value>>,
    /// Numbers that describe each category, so that the model learns across similar ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub descriptors: Option<BTreeMap<String, Vec<f64>>>,
    /// The parameter is left out of a trial unless each parameter named here has one of the listed values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<BTreeMap<String, Value>>,
}

fn plain<S: Serializer>(number: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    number.map(plain_number).serialize(serializer)
}

fn require(holds: bool, path: &str, message: impl Into<String>) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(path, message.into())) }
}

impl ParameterSpec {
    /// Checks everything but `when`, which needs the other parameters. Paths are relative to this parameter.
    pub(super) fn domain(&self) -> Result<Domain, Invalid> {
        let name = &self.name;
        require(!name.is_empty(), "name", "a name cannot be empty")?;
        require(
            name.len() <= MAX_NAME_BYTES,
            "name",
            format!("a name is limited to {MAX_NAME_BYTES} bytes"),
        )?;
        require(!name.contains(char::is_control), "name", "a name cannot hold control characters")?;
        require(name.trim() == name, "name", "a name cannot start or end with a space")?;

        let ranged = matches!(self.kind, ParameterType::Float | ParameterType::Int);
        for (field, given) in [
            ("min", self.min.is_some()),
            ("max", self.max.is_some()),
            ("step", self.step.is_some()),
            ("scale", self.scale.is_some()),
            ("allow_zero", self.allow_zero.is_some()),
            ("periodic", self.periodic.is_some()),
        ] {
            require(
                ranged || !given,
                field,
                format!("`{field}` is for float and int parameters; use `values` alone"),
            )?;
        }
        let listed = "`values` is for ordinal and categorical parameters; use `min` and `max`, or change the type";
        require(!ranged || self.values.is_none(), "values", listed)?;
        let described = self.kind == ParameterType::Categorical || self.descriptors.is_none();
        require(described, "descriptors", "`descriptors` is for categorical parameters")?;
        if ranged {
            self.range().map(Domain::Range)
        } else {
            self.choices().map(|choices| Domain::Choices(choices.into()))
        }
    }

    fn range(&self) -> Result<Range, Invalid> {
        let integer = self.kind == ParameterType::Int;
        let number = |field: &str, value: Option<f64>| {
            let value = value.ok_or_else(|| {
                Invalid::new(field, format!("a float or int parameter needs `{field}`"))
            })?;
            let limit = if integer { EXACT - 1.0 } else { MAX_MAGNITUDE };
            require(
                value.abs() <= limit,
                field,
                format!("`{field}` is limited to ±{}", plain_number(limit)),
            )?;
            require(
                !integer || value.fract() == 0.0,
                field,
                format!("`{field}` of an int must be a whole number"),
            )?;
            Ok::<f64, Invalid>(value + 0.0)
        };
        let (min, max) = (number("min", self.min)?, number("max", self.max)?);
        require(
            min != max,
            "max",
            "`max` must be above `min`; for a constant, use an ordinal with one value",
        )?;
        require(min < max, "max", format!("`max` ({max}) must be above `min` ({min})"))?;
        let log = self.scale == Some(Scale::Log);
        require(
            !log || min > 0.0,
            "min",
            "a log scale needs `min` above 0; add `allow_zero` to allow exactly 0 too",
        )?;

        let mut grid = None;
        if let Some(step) = self.step.or(integer.then_some(1.0)) {
            let step = number("step", Some(step))?;
            require(step > 0.0, "step", "`step` must be above 0")?;
            let resolvable =
                if integer { max - min <= EXACT } else { step >= 1e-13 * min.abs().max(max.abs()) };
            require(
                resolvable,
                "step",
                "the steps are too fine for numbers of this size; use a float with no `step`",
            )?;
            let steps = Grid::new(min, max, step);
            require(
                steps.last >= 1.0,
                "step",
                "`step` is larger than the distance from `min` to `max`",
            )?;
            grid = Some(steps);
        }
        let allow_zero = self.allow_zero == Some(true);
        let range = Range::new(min, max, log, integer, grid, allow_zero && min > 0.0);
        require(
            !allow_zero || range.nearest(0.0) == 0.0,
            "allow_zero",
            "`allow_zero` needs `min` to be 0 or more",
        )?;
        if self.periodic != Some(true) {
            return Ok(range);
        }
        require(!log, "periodic", "a periodic parameter cannot have a log scale")?;
        require(!range.zero, "periodic", "a periodic parameter cannot have `allow_zero`")?;
        let range = range.into_periodic();
        let lone = "`min` and `max` are the same setting, and `step` leaves no other";
        require(range.min < range.max, "step", lone)?;
        Ok(range)
    }

    fn choices(&self) -> Result<Choices, Invalid> {
        let values = self.values.as_deref().unwrap_or_default();
        require(
            !values.is_empty(),
            "values",
            "an ordinal or categorical parameter needs at least one of `values`",
        )?;
        require(values.len() <= MAX_VALUES, "values", "a parameter is limited to 10,000 values")?;
        let ordered = self.kind == ParameterType::Ordinal;
        let mut seen = HashSet::new();
        for (index, value) in values.iter().enumerate() {
            // Values that look alike, such as 1 and "1", could not be told apart in a spreadsheet.
            let text =
                value.as_f64().map_or_else(|| label(value), |number| (number + 0.0).to_string());
            let fault = match value {
                Value::Null | Value::Array(_) | Value::Object(_) => {
                    "a value must be a string, a number or a boolean"
                }
                Value::String(_) if text.trim().is_empty() => {
                    "a value cannot be blank; use a word such as \"none\""
                }
                Value::String(_) if text.contains('\0') => "a value cannot hold a NUL character",
                _ if ordered && value.is_number() != values[0].is_number() => {
                    "the values of an ordinal must be all numbers or all labels"
                }
                _ if value.as_f64().is_some_and(|number| number.abs() > MAX_MAGNITUDE) => {
                    "a number is limited to ±1e150"
                }
                _ if !seen.insert(text) => "this value is listed twice",
                _ => continue,
            };
            return Err(Invalid::new(format!("values[{index}]"), fault));
        }
        let mut choices = Choices::new(values.to_vec(), ordered);
        if let Some(descriptors) = &self.descriptors {
            choices.descriptors = scale_descriptors(&choices, descriptors)?;
        }
        Ok(choices)
    }
}

/// Scales each descriptor to 0..1 across the categories, and drops those that are the same for all.
fn scale_descriptors(
    choices: &Choices,
    descriptors: &BTreeMap<String, Vec<f64>>,
) -> Result<Vec<Vec<f64>>, Invalid> {
    let width = descriptors.values().next().map_or(0, Vec::len);
    let mut rows = vec![None; choices.values.len()];
    for (key, row) in descriptors {
        let path = format!("descriptors.{key}");
        let text = Value::from(key.as_str());
        // Keys of an object are strings, also for categories that are numbers or booleans.
        let level = choices.find(&text).or_else(|| choices.find(&serde_json::from_str(key).ok()?));
        let level = level.ok_or_else(|| {
            Invalid::new(&path, format!("{text} is no value; {}", choices.hint(&text)))
        })?;
        require(!row.is_empty(), &path, "give at least one number")?;
        require(row.len() <= MAX_DESCRIPTORS, &path, "a category is limited to 2,000 descriptors")?;
        require(
            row.len() == width,
            &path,
            format!("this has {} descriptors, and another has {width}", row.len()),
        )?;
        require(
            row.iter().all(|number| number.abs() <= MAX_MAGNITUDE),
            &path,
            "a number is limited to ±1e150",
        )?;
        require(rows[level].replace(row).is_none(), &path, "this value is described twice")?;
    }
    if let Some(level) = rows.iter().position(Option::is_none) {
        return Err(Invalid::new(
            "descriptors",
            format!("{} has no descriptors", choices.values[level]),
        ));
    }
    let scaled = (0..width).filter_map(|index| {
        let column = || rows.iter().flatten().map(|row| row[index]);
        let (low, high) =
            (column().fold(f64::INFINITY, f64::min), column().fold(f64::NEG_INFINITY, f64::max));
        (low < high).then(|| column().map(|number| (number - low) / (high - low)).collect())
    });
    Ok(scaled.collect())
}
