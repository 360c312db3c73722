//! What the results leave open about their own noise, for predictions to allow for.
//!
//! Without replicates, noise and fine detail look alike. One fit settles on one account, and would be
//! far too sure of the function at a point that has been tried.

use std::f64::consts::SQRT_2;

use super::View;
use crate::gp::{Data, FittedGp, Gaussian, MarginalLikelihood};

/// Beyond this many results, each trial of another noise is dear.
const MOST_RESULTS: usize = 400;
/// In nats: a profile likelihood's 95 % limit.
const ALLOWED_DROP: f64 = 2.0;
/// The search for more noise starts here at the least, as a share of the results' variance.
const LEAST_VARIANCE: f64 = 1e-4;
/// With no replicates, the learned noise is as likely to be detail as not.
const SHARE_OF_DETAIL: f64 = 0.5;
/// But detail is part of the function: at most this share of the variance that the model explains.
const MOST_DETAIL: f64 = 0.1;
/// That guess counts as this many replicates.
const WEIGHT_OF_GUESS: f64 = 4.0;

/// So many residuals show a bias of half the noise's standard deviation.
const NEIGHBOURS: usize = 16;

/// The other accounts of one metric's results.
pub(super) struct Doubt {
    /// The model with the most noise that the results allow, if that is more than was learned.
    noisiest: Option<FittedGp>,
    /// For a summary, which cannot follow every result: each fitted value and its residual, in order.
    residuals: Vec<(f64, f64)>,
    /// The share of the noise variance that may be detail of the function itself.
    pub detail: f64,
}

impl Doubt {
    pub fn new(view: &View) -> Self {
        // An ensemble has averaged over the noise already.
        let noisiest = (view.ensemble.members.len() == 1).then(|| noisiest(view.fit())).flatten();
        let (fit, mut residuals) = (view.fit(), Vec::new());
        let replicates = fit.data.replicates();
        let mut means = vec![0.0; replicates.len()];
        for (&(first, count), value) in replicates.iter().zip(&fit.values) {
            means[first] += value / count as f64;
        }
        let means: Vec<f64> = replicates.iter().map(|&(first, _)| means[first]).collect();
        if fit.posterior.is_summary() {
            residuals.extend(fit.fitted.iter().zip(&means).map(|(&z, mean)| (z, mean - z)));
            residuals.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        let repeats =
            replicates.iter().enumerate().filter(|(row, (first, _))| row != first).count();
        Self { noisiest, residuals, detail: detail(fit, &means, repeats as f64) }
    }

    /// Another belief that the results allow at each point, if there is one.
    pub fn alternatives(&self, features: &[f64], beliefs: &[Gaussian]) -> Option<Vec<Gaussian>> {
        let mut others = beliefs.to_vec();
        if let Some(fit) = &self.noisiest {
            fit.posterior.predictor().beliefs(features, &mut others);
            return Some(others);
        }
        let last = self.residuals.len().checked_sub(NEIGHBOURS)?;
        // Each is moved by how the results with like predictions turned out.
        for other in &mut others {
            let rank = self.residuals.partition_point(|(fitted, _)| *fitted < other.mean);
            let near =
                &self.residuals[rank.saturating_sub(NEIGHBOURS / 2).min(last)..][..NEIGHBOURS];
            other.mean +=
                near.iter().map(|(_, residual)| residual).sum::<f64>() / NEIGHBOURS as f64;
        }
        Some(others)
    }
}

fn noisiest(fit: &FittedGp) -> Option<FittedGp> {
    let (model, theta) = (fit.posterior.model(), fit.posterior.theta());
    if fit.posterior.is_summary() || fit.data.count() > MOST_RESULTS || model.is_noiseless() {
        return None;
    }
    // The added error is even in the values' own units, in which 1 is the results' range.
    let at_best = fit.warp.stretch(fit.data.top) / fit.data.range;
    let mut error = at_best * fit.posterior.learned_noise().max(LEAST_VARIANCE).sqrt();
    let mut allowed = None;
    while error < 1.0 {
        let mut data = Data::clone(&fit.data);
        data.errors.iter_mut().for_each(|stated| *stated = stated.hypot(error));
        if MarginalLikelihood::new(model, &data).value(theta) < fit.log_likelihood - ALLOWED_DROP {
            break;
        }
        (allowed, error) = (Some(data), error * SQRT_2);
    }
    MarginalLikelihood::new(model, &allowed?).into_fit(theta)
}

/// With replicates it is the lack of fit: what their own scatter, the pure error, leaves unexplained.
/// `means` has the mean of each result's replicates.
fn detail(fit: &FittedGp, means: &[f64], repeats: f64) -> f64 {
    let scatter = |centres: &[f64]| -> f64 {
        fit.values
            .iter()
            .zip(centres)
            .map(|(value, centre)| (value - centre).powi(2) / fit.noise)
            .sum()
    };
    // A summary's noise was learned from a sample, and its residuals tell it better.
    let level =
        if fit.posterior.is_summary() { scatter(&fit.fitted) / means.len() as f64 } else { 1.0 };
    // Noise that the user has stated is noise.
    let learned = (fit.posterior.learned_noise() / fit.noise).min(1.0);
    let lack_of_fit = (repeats * level - scatter(means)).clamp(0.0, repeats * learned);
    // The results' own variance is 1.
    let explained = (1.0 - fit.noise).max(0.0);
    let guess = (SHARE_OF_DETAIL * learned).min(MOST_DETAIL * explained / fit.noise);
    (WEIGHT_OF_GUESS * guess + lack_of_fit) / (WEIGHT_OF_GUESS + repeats)
}
