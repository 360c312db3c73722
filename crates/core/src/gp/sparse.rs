//! A sparse GP: all results, seen through the function's values at a few of them.
//!
//! What these inducing points cannot say about a result counts as its noise (FITC; Snelson and
//! Ghahramani, 2006), so the inducing results themselves keep their full precision.

use std::sync::Arc;

use super::kernel::Row;
use super::points::Points;
use super::posterior::InducingPoints;
use super::{Data, FittedGp, GpPrior};
use crate::numerics::cholesky::InverseCholesky;
use crate::numerics::simd::padded;
use crate::numerics::vectors::add_scaled;

pub const MOST_INDUCING: usize = 384;
/// This many of the best results and of the latest come first: the search needs them exactly.
const FAVOURED: usize = 48;
/// The others are chosen among this many.
const CANDIDATES: usize = 1024;
/// A point whose variance the others explain up to this share adds nothing but rounding errors.
const REDUNDANT: f64 = 1e-8;

/// Extends a fit of some results to all. `None` if time runs out, or if no usable model results.
pub fn fit_sparse(
    sampled: &FittedGp,
    data: &Data,
    inducing: usize,
    out_of_time: &dyn Fn() -> bool,
) -> Option<FittedGp> {
    let (model, theta) =
        (Arc::clone(sampled.posterior.model()), sampled.posterior.theta().to_vec());
    let (points, factor) = induce(&model, &theta, data, inducing);
    let support = InducingPoints { model, theta, points, factor: Some(factor), least_noise: 1e-8 };
    support.fit(sampled, data, out_of_time)
}

/// The favoured rows, then other good ones and an even cover of the rest. Rows may repeat.
fn candidates(data: &Data) -> Vec<usize> {
    let n = data.count();
    let mut best: Vec<usize> = (0..n).collect();
    best.sort_by(|&a, &b| data.gaps[a].total_cmp(&data.gaps[b]));
    let latest = (0..n).rev().take(FAVOURED);
    let replicates = data.replicates();
    let distinct: Vec<usize> = (0..n).filter(|&row| replicates[row].0 == row).collect();
    let cover = distinct.iter().copied().step_by(distinct.len().div_ceil(CANDIDATES * 3 / 4));
    let runners_up = best.iter().copied().take(CANDIDATES / 4).skip(FAVOURED);
    best.iter().copied().take(FAVOURED).chain(latest).chain(runners_up).chain(cover).collect()
}

/// A pivoted Cholesky factorisation: after the favoured ones, each inducing point is the candidate
/// that those before it explain least. Returns them with the inverse factor of their kernel matrix.
fn induce(model: &GpPrior, theta: &[f64], data: &Data, count: usize) -> (Points, InverseCholesky) {
    let (rows, width) = (candidates(data), model.latent_width(data.width));
    let weights: Vec<f64> = theta.iter().map(|log| log.exp()).collect();
    let (mut latents, mut pool) = (vec![0.0; rows.len() * width], Points::zeros(rows.len(), width));
    for (i, latent) in latents.chunks_mut(width).enumerate() {
        model.to_latent(theta, data.row(rows[i]), latent);
        pool.set(i, latent);
    }
    let priors: Vec<f64> =
        latents.chunks(width).map(|x| model.kernel.variance(&weights, x, 0.0, &mut [])).collect();
    let (block, mut unexplained) = (pool.all(), priors.clone());
    let mut tape = vec![0.0; model.kernel.slots() * block.len];
    let (mut points, mut factor) = (Points::zeros(0, width), InverseCholesky::zeros(0));
    let mut columns: Vec<Vec<f64>> = Vec::new();
    while columns.len() < count {
        let useful = || (0..rows.len()).filter(|&i| unexplained[i] > REDUNDANT * priors[i]);
        let least_explained = |among: usize| {
            let among = useful().take_while(|&i| i < among);
            among.max_by(|&a, &b| unexplained[a].total_cmp(&unexplained[b]))
        };
        let choice = [1, 2 * FAVOURED, rows.len()].into_iter().find_map(least_explained);
        let Some(chosen) = choice else { break };
        let (x, pivot) = (&latents[chosen * width..][..width], unexplained[chosen].sqrt());
        model.kernel.forward(Row { weights: &weights, x, block }, &mut tape);
        let mut column = tape[..block.len].to_vec();
        let mut whitened = vec![0.0; padded(columns.len())];
        for (earlier, entry) in columns.iter().zip(&mut whitened) {
            *entry = earlier[chosen];
            add_scaled(&mut column, earlier, -earlier[chosen]);
        }
        column.iter_mut().for_each(|entry| *entry /= pivot);
        unexplained.iter_mut().zip(&column).for_each(|(rest, entry)| *rest -= entry * entry);
        factor.extend_whitened(&whitened, pivot);
        points.push(x);
        columns.push(column);
    }
    (points, factor)
}
