//! One input of a problem. The black boxes see numbers: a category is its index, and an inactive input is NaN.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::draw::Draw;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Float,
    Log,
    Int,
    LogInt,
    Ordinal,
    Category,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Axis {
    pub kind: Kind,
    pub min: f64,
    pub max: f64,
    /// An earlier categorical axis, and the level of it under which this one is active.
    pub when: Option<(usize, usize)>,
}

pub fn name(index: usize) -> String {
    format!("x{index}")
}

impl Axis {
    pub fn float(min: f64, max: f64) -> Self {
        Self { kind: Kind::Float, min, max, when: None }
    }

    pub fn log(min: f64, max: f64) -> Self {
        Self { kind: Kind::Log, ..Self::float(min, max) }
    }

    pub fn int(min: i32, max: i32) -> Self {
        Self { kind: Kind::Int, ..Self::float(min.into(), max.into()) }
    }

    /// The levels 0, 1, … of a discrete kind.
    pub fn levels(kind: Kind, count: usize) -> Self {
        Self { kind, ..Self::float(0.0, (count - 1) as f64) }
    }

    pub fn when(self, parent: usize, level: usize) -> Self {
        Self { when: Some((parent, level)), ..self }
    }

    pub fn width(&self) -> f64 {
        self.max - self.min
    }

    pub fn sample(&self, draw: &mut Draw) -> f64 {
        match self.kind {
            Kind::Float => draw.uniform(self.min, self.max),
            Kind::Log => draw.uniform(self.min.ln(), self.max.ln()).exp().clamp(self.min, self.max),
            Kind::LogInt => Self::log(self.min, self.max).sample(draw).round(),
            _ => self.min + draw.below(self.width() as usize + 1) as f64,
        }
    }

    /// The parameter as a study declares it.
    pub fn document(&self, index: usize) -> Value {
        let levels =
            || (0..=self.max as usize).map(|level| self.write(level as f64)).collect::<Vec<_>>();
        let mut document = match self.kind {
            Kind::Float => json!({"type": "float", "min": self.min, "max": self.max}),
            Kind::Log => json!({"type": "float", "min": self.min, "max": self.max, "scale": "log"}),
            Kind::Int => json!({"type": "int", "min": self.min as i64, "max": self.max as i64}),
            Kind::LogInt => {
                json!({"type": "int", "min": self.min as i64, "max": self.max as i64, "scale": "log"})
            }
            Kind::Ordinal => json!({"type": "ordinal", "values": levels()}),
            Kind::Category => json!({"type": "categorical", "values": levels()}),
        };
        document["name"] = name(index).into();
        if let Some((parent, level)) = self.when {
            document["when"] = json!({name(parent): [format!("c{level}")]});
        }
        document
    }

    pub fn write(&self, value: f64) -> Value {
        match self.kind {
            Kind::Float | Kind::Log => value.into(),
            Kind::Int | Kind::LogInt | Kind::Ordinal => (value as i64).into(),
            Kind::Category => format!("c{value}").into(),
        }
    }
}

/// The inverse of [`Axis::write`].
pub fn read(value: Option<&Value>) -> f64 {
    match value {
        Some(Value::String(label)) => label[1..].parse().ok(),
        other => other.and_then(Value::as_f64),
    }
    .unwrap_or(f64::NAN)
}

pub fn cube(dimensions: usize, min: f64, max: f64) -> Vec<Axis> {
    vec![Axis::float(min, max); dimensions]
}

pub fn floats(bounds: &[(f64, f64)]) -> Vec<Axis> {
    bounds.iter().map(|&(min, max)| Axis::float(min, max)).collect()
}
