//! Seeded checks of the promises that the diagnostics make. Each prints its figures.

mod honesty;
mod predictions;
mod stopping;
mod warnings;

use std::f64::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::Insight;
use crate::Rng;
use crate::testing::Study;

/// A function to maximise on the unit cube.
#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    dimension: usize,
    at: fn(&[f64]) -> f64,
    /// About the standard deviation of its values.
    spread: f64,
}

const BRANIN: Function = Function {
    name: "branin",
    dimension: 2,
    spread: 50.0,
    at: |x| {
        let (a, b) = (15.0 * x[0] - 5.0, 15.0 * x[1]);
        let valley = b - 5.1 / (4.0 * PI * PI) * a * a + 5.0 / PI * a - 6.0;
        -(valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * a.cos() + 10.0)
    },
};

const HARTMANN: Function = Function {
    name: "hartmann3",
    dimension: 3,
    spread: 0.95,
    at: |x| {
        let peaks = [
            (1.0, [3.0, 10.0, 30.0], [0.3689, 0.1170, 0.2673]),
            (1.2, [0.1, 10.0, 35.0], [0.4699, 0.4387, 0.7470]),
            (3.0, [3.0, 10.0, 30.0], [0.1091, 0.8732, 0.5547]),
            (3.2, [0.1, 10.0, 35.0], [0.0381, 0.5743, 0.8828]),
        ];
        let height = |(top, sharpness, centre): (f64, [f64; 3], [f64; 3])| {
            top * (-(0..3).map(|k| sharpness[k] * (x[k] - centre[k]).powi(2)).sum::<f64>()).exp()
        };
        peaks.map(height).iter().sum()
    },
};

const CAMEL: Function = Function {
    name: "camel",
    dimension: 2,
    spread: 1.3,
    at: |x| {
        let (a, b) = (4.0 * x[0] - 1.9, 2.2 * x[1] - 1.2);
        -((4.0 - 2.1 * a * a + a.powi(4) / 3.0) * a * a + a * b + (4.0 * b * b - 4.0) * b * b)
    },
};

/// A yield in per cent, with one peak.
const YIELD: Function = Function {
    name: "yield",
    dimension: 4,
    spread: 18.0,
    at: |x| {
        let offsets =
            [x[0] - 0.7, x[1] - 0.25 - 0.3 * (x[0] - 0.7), 0.7 * (x[2] - 0.35), 0.5 * (x[3] - 0.6)];
        10.0 + 80.0 * (-4.0 * offsets.iter().map(|offset| offset * offset).sum::<f64>()).exp()
    },
};

const ISHIGAMI: Function = Function {
    name: "ishigami",
    dimension: 3,
    spread: 3.7,
    at: |x| {
        let [a, b, c] = [0, 1, 2].map(|k| PI * (2.0 * x[k] - 1.0));
        a.sin() + 7.0 * b.sin().powi(2) + 0.1 * c.powi(4) * a.sin()
    },
};

impl Function {
    fn study(&self, seed: u64) -> Study {
        Study::new(self.dimension, serde_json::json!({"seed": seed}))
    }

    /// With normal noise of `share` times its spread.
    fn noisy(self, share: f64, seed: u64) -> impl FnMut(&[f64]) -> Vec<f64> {
        let mut rng = Rng::seed_from_u64(seed);
        move |x| vec![(self.at)(x) + share * self.spread * rng.sample::<f64, _>(StandardNormal)]
    }
}

fn insight(study: &Study) -> Insight<'_> {
    Insight::new(
        &study.problem,
        &study.history,
        &study.warm_start,
        &Default::default(),
        study.history.len() as u64,
    )
}

fn sample(study: &Study, count: usize) -> Vec<crate::Point> {
    study
        .problem
        .space()
        .region(&Default::default())
        .unwrap()
        .sample(&mut Rng::seed_from_u64(99), count)
}
