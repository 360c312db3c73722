//! The covariance matrix adaptation evolution strategy (Hansen, 2016).
//!
//! Steps are whitened by the covariance's Cholesky factor (Krause et al., 2016). Beyond [`BLOCK`]
//! coordinates the covariance is block diagonal, so that the cost grows only with their number.

use faer::Mat;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::cholesky::cholesky;
use super::dot;
use crate::Rng;

const BLOCK: usize = 32;

/// One member of a generation.
pub struct Offspring {
    pub position: Vec<f64>,
    normal: Vec<f64>,
    step: Vec<f64>,
}

pub struct Cmaes {
    pub mean: Vec<f64>,
    pub sigma: f64,
    weights: Vec<f64>,
    /// The lower halves of each block's covariance and of its factor.
    blocks: Vec<(Mat<f64>, Mat<f64>)>,
    sigma_path: Vec<f64>,
    covariance_path: Vec<f64>,
    generations: i32,
}

impl Cmaes {
    pub fn new(mean: Vec<f64>, sigma: f64) -> Self {
        let n = mean.len();
        let parents = 4 + (2.0 * (n as f64).ln()) as usize;
        let mut weights: Vec<f64> =
            (1..=parents).map(|rank| ((parents as f64 + 0.5) / rank as f64).ln()).collect();
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let identity = |block: &[f64]| Mat::<f64>::identity(block.len(), block.len());
        Self {
            blocks: mean.chunks(BLOCK).map(|block| (identity(block), identity(block))).collect(),
            sigma_path: vec![0.0; n],
            covariance_path: vec![0.0; n],
            generations: 0,
            mean,
            sigma,
            weights,
        }
    }

    pub fn generation(&self, rng: &mut Rng) -> Vec<Offspring> {
        let offspring = |_| {
            let normal: Vec<f64> = self.mean.iter().map(|_| rng.sample(StandardNormal)).collect();
            let mut step = Vec::with_capacity(normal.len());
            for ((_, factor), normal) in self.blocks.iter().zip(normal.chunks(BLOCK)) {
                let row = |i: usize| (0..=i).map(|j| factor[(i, j)] * normal[j]).sum::<f64>();
                step.extend((0..normal.len()).map(row));
            }
            let position = self.mean.iter().zip(&step).map(|(x, y)| x + self.sigma * y).collect();
            Offspring { position, normal, step }
        };
        (0..2 * self.weights.len()).map(offspring).collect()
    }

    /// Learns from a generation, given with its best member first.
    pub fn adapt(&mut self, ranked: &[&Offspring]) {
        let n = self.mean.len() as f64;
        let mass = dot(&self.weights, &self.weights).recip();
        let sigma_rate = (mass + 2.0) / (n + mass + 5.0);
        let path_rate = (4.0 + mass / n) / (n + 4.0 + 2.0 * mass / n);
        let entries = (n + 2.0) * (n.min(BLOCK as f64) + 2.0);
        let rank_one = 2.0 / (entries + mass);
        let rank_many = (2.0 * (mass - 2.0 + mass.recip()) / (entries + mass)).min(1.0 - rank_one);
        let parents = || self.weights.iter().zip(ranked);
        let follow = |path: &mut f64, rate: f64, step: f64| {
            *path = (1.0 - rate) * *path + (rate * (2.0 - rate) * mass).sqrt() * step;
        };

        for (k, path) in self.sigma_path.iter_mut().enumerate() {
            follow(path, sigma_rate, parents().map(|(w, parent)| w * parent.normal[k]).sum());
        }
        self.generations += 1;
        let expected = n.sqrt() * (1.0 - 0.25 / n + 1.0 / (21.0 * n * n));
        let length = dot(&self.sigma_path, &self.sigma_path).sqrt() / expected;
        // While the step size is far too small, its long path says nothing about the shape.
        let filled = (1.0 - (1.0 - sigma_rate).powi(2 * self.generations)).sqrt();
        let is_settled = length / filled < 1.4 + 2.0 / (n + 1.0);
        for (k, path) in self.covariance_path.iter_mut().enumerate() {
            let step: f64 = parents().map(|(weight, parent)| weight * parent.step[k]).sum();
            follow(path, path_rate, if is_settled { step } else { 0.0 });
            self.mean[k] += self.sigma * step;
        }
        let damping = 1.0 + sigma_rate + 2.0 * (((mass - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0);
        self.sigma *= (sigma_rate / damping * (length - 1.0)).exp();

        let path = &self.covariance_path;
        for (first, (covariance, factor)) in (0..).step_by(BLOCK).zip(&mut self.blocks) {
            for (i, j) in (0..factor.nrows()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let product = |of: &[f64]| of[first + i] * of[first + j];
                let spread: f64 = parents().map(|(w, parent)| w * product(&parent.step)).sum();
                covariance[(i, j)] = (1.0 - rank_one - rank_many) * covariance[(i, j)]
                    + rank_one * product(path)
                    + rank_many * spread;
            }
            let mut fresh = covariance.clone();
            if cholesky(fresh.as_mut()) {
                *factor = fresh;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn the_covariance_becomes_the_inverse_hessian_of_a_slanted_valley() {
        // The valley is 100 times as long as it is wide, and runs along (1, 1, 1, 1).
        let depth = |x: &[f64]| {
            let along = x.iter().sum::<f64>() / 4.0;
            4.0 * (along - 1.0).powi(2) + 1e4 * x.iter().map(|x| (x - along).powi(2)).sum::<f64>()
        };
        let (mut cmaes, mut rng) = (Cmaes::new(vec![0.0; 4], 0.3), Rng::seed_from_u64(0));
        for _ in 0..170 {
            let generation = cmaes.generation(&mut rng);
            let mut ranked: Vec<&Offspring> = generation.iter().collect();
            ranked.sort_by(|a, b| depth(&a.position).total_cmp(&depth(&b.position)));
            cmaes.adapt(&ranked);
        }
        assert!(depth(&cmaes.mean) < 1e-10, "{}", depth(&cmaes.mean));
        let covariance = &cmaes.blocks[0].0;
        let correlation = covariance[(1, 0)] / (covariance[(0, 0)] * covariance[(1, 1)]).sqrt();
        assert!(correlation > 0.995, "{correlation}");
    }
}
