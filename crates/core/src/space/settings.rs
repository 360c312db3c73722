//! Between points and the settings that users read and write.

use serde_json::Value;

use super::choices::Choices;
use super::parameter::{Domain, Parameter, plain_number};
use super::{Point, Settings, Space};
use crate::Invalid;

impl Parameter {
    /// The point's number for a JSON value, which may break the bounds or steps.
    pub(super) fn read(&self, value: &Value) -> Result<f64, String> {
        match &self.domain {
            Domain::Choices(choices) if !self.is_numeric() => {
                choices.find(value).map(|level| level as f64).ok_or_else(|| {
                    format!(
                        "{} is not a value of `{}`; {}",
                        brief(value),
                        self.name,
                        choices.hint(value)
                    )
                })
            }
            _ => value
                .as_f64()
                .ok_or_else(|| format!("`{}` takes a number, not {}", self.name, brief(value))),
        }
    }

    /// As `read`, for a value that must be legal. Float noise, as in 0.1 * 3, is taken as the step that was meant.
    pub(super) fn read_legal(&self, value: &Value) -> Result<f64, String> {
        let value = self.normalized(self.read(value)?);
        self.fault(value).map_or(Ok(value), Err)
    }

    /// As `read_legal`, but a float may lie between its steps, since a measured value does.
    pub(super) fn read_given(&self, value: &Value) -> Result<f64, String> {
        let value = self.normalized(self.read(value)?);
        let Some(fault) = self.fault(value) else { return Ok(value) };
        match self.range() {
            Some(range) if !range.periodic && !(range.min..=range.max).contains(&value) => {
                Err(format!("{fault}; edit the study to widen them"))
            }
            Some(range) if !range.integer || value.fract() == 0.0 => Ok(value),
            _ => Err(fault),
        }
    }

    /// Without whole turns and float noise.
    fn normalized(&self, told: f64) -> f64 {
        let value = self.range().map_or(told, |range| range.wrapped(told));
        let nearest = self.nearest(value);
        let size = told.abs().max(value.abs());
        if (nearest - value).abs() <= 4.0 * f64::EPSILON * size { nearest } else { value }
    }

    /// Why this value is not legal.
    pub(super) fn fault(&self, value: f64) -> Option<String> {
        if self.allows(value) {
            return None;
        }
        let (name, shown) = (&self.name, plain_number(value));
        let (min, max) = self.bounds();
        let (low, high) = (plain_number(min), plain_number(max));
        Some(match &self.domain {
            Domain::Choices(choices) => {
                format!("`{name}` is {shown}, which is not listed; {}", choices.hint(&shown))
            }
            Domain::Range(range) if !range.periodic && (value < min || value > max) => {
                format!("`{name}` is {shown}, outside its bounds of {low} to {high}")
            }
            Domain::Range(range) => {
                let step = plain_number(range.grid.as_ref().map_or(0.0, |grid| grid.step));
                format!("`{name}` is {shown}, off its steps of {step} from {low}")
            }
        })
    }
}

/// A value as JSON, cut short for a message.
fn brief(value: &Value) -> String {
    let text = value.to_string();
    if text.len() > 80 { format!("{}…", &text[..text.floor_char_boundary(80)]) } else { text }
}

impl Space {
    /// Reads reported settings. A wrong type, a missing or unknown name and an unknown category are errors, whose path
    /// is the name. Broken bounds, steps and rules, and values of inactive parameters, are kept with a warning.
    pub fn read(&self, settings: &Settings) -> Result<(Point, Vec<String>), Invalid> {
        let point = self.read_values(settings)?;
        let warnings = self.faults(&point).into_iter().map(|fault| fault.message).collect();
        Ok((point, warnings))
    }

    /// Reads settings that must be legal, such as queued points and candidates.
    pub fn read_legal(&self, settings: &Settings) -> Result<Point, Invalid> {
        let point = self.read_values(settings)?;
        self.faults(&point).into_iter().next().map_or(Ok(point), Err)
    }

    fn read_values(&self, settings: &Settings) -> Result<Point, Invalid> {
        let mut values = vec![f64::NAN; self.len()];
        for (name, value) in settings {
            let at = |message| Invalid::new(name, message);
            let index = self.find(name).map_err(at)?;
            let parameter = &self.parameters[index];
            if !value.is_null() {
                values[index] = parameter.normalized(parameter.read(value).map_err(at)?);
            }
        }
        let active = self.without_inactive(&values);
        for (parameter, value) in self.parameters.iter().zip(&values) {
            if value.is_nan() && parameter.is_active(&active) {
                return Err(Invalid::new(
                    &parameter.name,
                    format!("`{}` is missing", parameter.name),
                ));
            }
        }
        Ok(Point(values))
    }

    fn faults(&self, point: &Point) -> Vec<Invalid> {
        let active = self.without_inactive(&point.0);
        let mut faults = Vec::new();
        for (parameter, &value) in
            self.parameters.iter().zip(&point.0).filter(|(_, value)| !value.is_nan())
        {
            let fault = if parameter.is_active(&active) {
                parameter.fault(value)
            } else {
                Some(format!("`{}` has a value although its `when` does not hold", parameter.name))
            };
            faults.extend(fault.map(|message| Invalid::new(&parameter.name, message)));
        }
        let mut broken: Vec<_> =
            self.rules.clauses.iter().filter(|clause| !clause.logic.holds(&active)).collect();
        broken.dedup_by_key(|clause| std::sync::Arc::as_ptr(&clause.origin));
        faults.extend(
            broken.iter().map(|clause| {
                Invalid::new("", format!("the rule {} is broken", clause.origin.text))
            }),
        );
        faults
    }

    /// Reads stored settings, perhaps from an earlier definition. Removed parameters are ignored, absent ones are
    /// inactive, and a retired category keeps a code of its own. None if a parameter changed from labels to numbers.
    pub fn recall(&self, settings: &Settings) -> Option<Point> {
        let values = self.parameters.iter().map(|parameter| {
            match (settings.get(&parameter.name), &parameter.domain) {
                (None | Some(Value::Null), _) => Some(f64::NAN),
                (Some(value), Domain::Choices(choices)) if !parameter.is_numeric() => {
                    Some(match choices.find(value) {
                        Some(level) => level as f64,
                        // A retired label has lost its rank.
                        None if choices.ordered => f64::NAN,
                        None => Choices::retired_code(value),
                    })
                }
                (Some(value), _) => value.as_f64().map(|number| parameter.normalized(number)),
            }
        });
        values.collect::<Option<_>>().map(Point)
    }

    /// The settings of a point, without its inactive parameters.
    pub fn write(&self, point: &Point) -> Settings {
        let pairs = self.parameters.iter().zip(&point.0);
        pairs
            .filter_map(|(parameter, &value)| {
                Some((parameter.name.clone(), parameter.print(value)?))
            })
            .collect()
    }

    /// The JSON value that a spreadsheet cell stands for. `number` is the cell as a number, if it reads as one.
    /// Categories match exactly, or else by number, or else apart from case and outer spaces if only one does.
    pub fn read_cell(
        &self,
        parameter: usize,
        text: &str,
        number: Option<f64>,
    ) -> Result<Value, Invalid> {
        let parameter = &self.parameters[parameter];
        let at = |message| Invalid::new(&parameter.name, message);
        let as_text = Value::from(text);
        let Some(choices) = parameter.choices().filter(|_| !parameter.is_numeric()) else {
            let value = parameter
                .read(&number.filter(|number| number.is_finite()).map_or(as_text, Value::from));
            return Ok(parameter.print(value.map_err(at)?).unwrap_or_default());
        };
        match choices.find_cell(text, number) {
            Some(level) => Ok(choices.values[level].clone()),
            None => parameter.read(&as_text).map(|_| as_text).map_err(at),
        }
    }
}
