//! The search space and its rules, through the crate's public interface.

mod ascent;
mod definitions;
mod designs;
mod fuzz;
mod language;
mod periodic;
mod random_spaces;
mod regions;
mod settings;
mod tolerance;

use asktell_core::numerics::lbfgs::Stop;
use asktell_core::{
    Ascent, Invalid, ParameterSpec, Point, Region, Restriction, Rng, Settings, Space, Surface,
};
use rand::SeedableRng;
use serde_json::{Value, json};

fn try_space(parameters: Value, rules: &[&str]) -> Result<Space, Invalid> {
    let parameters: Vec<ParameterSpec> = serde_json::from_value(parameters).unwrap();
    Space::new(&parameters, &rules.iter().map(|rule| rule.to_string()).collect::<Vec<_>>())
}

fn space(parameters: Value, rules: &[&str]) -> Space {
    try_space(parameters, rules).unwrap()
}

/// Floats `x0`, `x1`, … in 0..1, unless `fields` say otherwise.
fn alike(count: usize, fields: Value) -> Value {
    let parameter = |index: usize| {
        let mut parameter =
            object(json!({"name": format!("x{index}"), "type": "float", "min": 0, "max": 1}));
        parameter.extend(object(fields.clone()));
        Value::from(parameter)
    };
    (0..count).map(parameter).collect()
}

/// `x0`, `x1`, … with this between them.
fn joined(count: usize, separator: &str) -> String {
    (0..count).map(|index| format!("x{index}")).collect::<Vec<_>>().join(separator)
}

fn alloy() -> Space {
    let parameters = json!([
        {"name": "Fe", "type": "float", "min": 5, "max": 60, "step": 0.5},
        {"name": "Ni", "type": "float", "min": 5, "max": 60, "step": 0.5},
        {"name": "Co", "type": "float", "min": 5, "max": 35, "step": 0.5, "allow_zero": true},
        {"name": "Cr", "type": "float", "min": 5, "max": 35, "step": 0.5, "allow_zero": true},
        {"name": "anneal time (h)", "type": "float", "min": 0.1, "max": 100, "scale": "log"},
        {"name": "passes", "type": "int", "min": 1, "max": 8},
        {"name": "furnace", "type": "ordinal", "values": [800, 950, 1200]},
        {"name": "quench", "type": "categorical", "values": ["water", "oil", "air"],
         "descriptors": {"water": [1.0, 100], "oil": [0.3, 300], "air": [0.02, 0]}},
        {"name": "bath", "type": "float", "min": 20, "max": 80, "when": {"quench": ["water", "oil"]}}
    ]);
    space(
        parameters,
        &[
            "Fe + Ni + Co + Cr == 100",
            "nonzero(Co, Cr) <= 1",
            "furnace * `anneal time (h)` <= 50000",
        ],
    )
}

fn object(value: Value) -> Settings {
    value.as_object().unwrap().clone()
}

fn whole(space: &Space) -> Region<'_> {
    space.region(&Restriction::default()).unwrap()
}

fn restricted<'a>(space: &'a Space, fixed: Value, rules: &[&str]) -> Result<Region<'a>, Invalid> {
    let constraints = rules.iter().map(|rule| rule.to_string()).collect();
    space.region(&Restriction { fixed: object(fixed), constraints })
}

fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

fn features(space: &Space, point: &Point) -> Vec<f64> {
    let mut features = vec![0.0; space.columns().len()];
    space.encode(point, &mut features);
    features
}

fn mean(points: &[Point], of: impl Fn(&[f64]) -> f64) -> f64 {
    points.iter().map(|point| of(point.values())).sum::<f64>() / points.len() as f64
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
fn assert_fault(fault: &Invalid, path: &str, words: &str) {
    assert!(
        fault.path == path && fault.message.contains(words),
        "expected {path}: …{words}…, found {fault}"
    );
}

/// Falls with the squared distance from these features.
struct Hill(Vec<f64>);

impl Surface for Hill {
    fn values(&mut self, features: &[f64], out: &mut [f64]) {
        for (row, value) in features.chunks(self.0.len()).zip(out) {
            *value = -row.iter().zip(&self.0).map(|(x, top)| (x - top).powi(2)).sum::<f64>();
        }
    }

    fn value_and_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        (0..features.len()).for_each(|at| gradient[at] = 2.0 * (self.0[at] - features[at]));
        -gradient.iter().map(|slope| slope * slope).sum::<f64>() / 4.0
    }
}

fn ascent(scales: &[f64]) -> Ascent<'_> {
    Ascent { scales, stop: Stop { iterations: 100, gradient: 1e-7, gain: 1e-13, first_step: 0.05 } }
}
