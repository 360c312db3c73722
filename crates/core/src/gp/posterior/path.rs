//! Whole functions drawn from a posterior (Wilson et al., 2020).
//!
//! A draw g from the prior is made of random features. Matheron's rule then moves it through the
//! results: mean + g(x) + kᵀ(α − K⁻¹(g(X) + noise)).

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Posterior, Predictor};
use crate::Rng;
use crate::gp::basis::Basis;
use crate::numerics::simd::dot;
use crate::numerics::vectors::add_scaled;

const FEATURES: usize = 1024;

pub struct Path<'a> {
    predictor: Predictor<'a>,
    basis: Basis,
    coefficients: Vec<f64>,
    /// K⁻¹(g(X) + noise).
    correction: Vec<f64>,
    values: Vec<f64>,
}

impl Posterior {
    pub fn path(&self, rng: &mut Rng) -> Path<'_> {
        let (width, points) = (self.points.width(), self.points.all());
        let basis = Basis::new(&self.model.kernel, &self.weights, width, FEATURES, rng);
        let coefficients: Vec<f64> =
            (0..basis.count()).map(|_| rng.sample(StandardNormal)).collect();
        let (mut values, mut results) = (vec![0.0; basis.count()], vec![0.0; points.len]);
        if let Some(summary) = &self.summary {
            summary.draw_noise(&mut results, rng);
        }
        for (i, noise) in self.noise.iter().enumerate() {
            let x: Vec<f64> = (0..width).map(|k| points.coordinate(k)[i]).collect();
            basis.forward(&x, &mut values);
            results[i] +=
                dot(&values, &coefficients) + noise.sqrt() * rng.sample::<f64, _>(StandardNormal);
        }
        let correction = self.factor.solve(&results);
        Path { predictor: self.predictor(), basis, coefficients, correction, values }
    }
}

impl Path<'_> {
    pub fn value(&mut self, features: &[f64]) -> f64 {
        let mean = self.predictor.mean(features);
        self.basis.forward(&self.predictor.latent, &mut self.values);
        mean + dot(&self.values, &self.coefficients) - dot(&self.correction, &self.predictor.tape)
    }

    /// Adds `by_value` times the gradient at the point of the last [`Self::value`].
    pub fn vjp(&mut self, features: &[f64], by_value: f64, gradient: &mut [f64]) {
        let predictor = &mut self.predictor;
        predictor.pull.fill(0.0);
        add_scaled(&mut predictor.pull, &predictor.posterior.alpha, by_value);
        add_scaled(&mut predictor.pull, &self.correction, -by_value);
        predictor.by_latent.fill(0.0);
        self.basis.backward(&predictor.latent, &self.coefficients, &mut predictor.by_latent);
        predictor.by_latent.iter_mut().for_each(|slope| *slope *= by_value);
        predictor.finish_pull_back(features, gradient);
    }
}
