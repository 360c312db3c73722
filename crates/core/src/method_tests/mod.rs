//! What defines each method that a strategy can name, and how they combine.

mod acquisitions;
mod models;
mod options;
mod parts;
mod posteriors;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::Rng;

fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

fn uniform(width: usize, rng: &mut Rng) -> Vec<f64> {
    (0..width).map(|_| rng.random()).collect()
}

fn root_mean_square(values: impl IntoIterator<Item = f64>) -> f64 {
    crate::numerics::mean(&Vec::from_iter(values.into_iter().map(|value| value * value))).sqrt()
}
