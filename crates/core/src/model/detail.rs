//! Keeps noise from being fitted as signal.
//!
//! A kernel that is shorter than the distances between results is noise by another name, and would make
//! each lucky result a peak. So fine detail must explain the results clearly better than noise does.

use crate::gp::{FittedGp, GpPrior, MarginalLikelihood, Stationary};
use crate::numerics::log_add;

/// In nats. Odds of 20 to 1 are strong evidence on Kass and Raftery's scale.
const EVIDENCE_FOR_DETAIL: f64 = 3.0;
/// And a nat more for each length scale that was free to fit the noise, as in Akaike's criterion, up to this many.
const MOST_COUNTED: usize = 5;
/// The luckiest of n results is lifted by about √(2 ln n) standard deviations, and under once in a
/// hundred studies by this many more. Beyond that it is a find, to be followed up.
const RARE_LUCK: f64 = 0.9;
/// Detail whose log variance is this far below the noise's changes too little to be worth a second fit.
const SLIGHT: f64 = 2.0;
/// A kernel has become detail once its length scales are this many times shorter than was expected.
const SHORT: f64 = 2.5;
/// It then goes back to those, with a log variance this far below the noise's: a weak signal stays possible.
const FAINT: f64 = 3.0;

/// The fit with its detail counted as noise, unless the results insist on it. `ripples` is the index
/// in θ of the variance of a kernel that is detail from the start.
pub fn as_noise(fit: &FittedGp, ripples: Option<usize>) -> Option<FittedGp> {
    let (model, theta) = (fit.posterior.model(), fit.posterior.theta());
    if model.is_noiseless() {
        return None;
    }
    let rivals_noise = |&variance: &usize| theta[variance] > theta[GpPrior::NOISE] - SLIGHT;
    let mut unrippled = theta.to_vec();
    if let Some(ripples) = ripples.filter(rivals_noise) {
        unrippled[GpPrior::NOISE] = log_add(theta[GpPrior::NOISE], theta[ripples]);
        unrippled[ripples] = model.hypers[ripples].lower;
    }
    let (start, mut plainest) = (model.start(), unrippled.clone());
    let is_short = |part: &Stationary| {
        let sharpness =
            |theta: &[f64]| -> f64 { part.axes.iter().map(|axis| theta[axis.weight].exp()).sum() };
        sharpness(theta) > SHORT * SHORT * sharpness(&start)
    };
    let mut freedom = 0;
    for part in model.kernel.stationary_parts() {
        if Some(part.variance) != ripples && rivals_noise(&part.variance) && is_short(part) {
            plainest[GpPrior::NOISE] = log_add(plainest[GpPrior::NOISE], plainest[part.variance]);
            plainest[part.variance] = plainest[GpPrior::NOISE] - FAINT;
            part.axes.iter().for_each(|axis| plainest[axis.weight] = start[axis.weight]);
            freedom += part.axes.len();
        }
    }
    let shortened = (freedom > 0).then_some((plainest, freedom.min(MOST_COUNTED) as f64));
    let mut accounts =
        shortened.into_iter().chain((unrippled != theta).then_some((unrippled, 0.0)));
    let luckiest = (2.0 * (fit.data.count() as f64).ln()).sqrt() + RARE_LUCK;
    accounts.find_map(|(theta, freedom)| {
        MarginalLikelihood::new(model, &fit.data).into_fit(&theta).filter(|plain| {
            let residuals = plain.values.iter().zip(&plain.fitted).map(|(value, fit)| value - fit);
            plain.log_likelihood + EVIDENCE_FOR_DETAIL + freedom > fit.log_likelihood
                && residuals.fold(0.0, f64::max) < luckiest * plain.noise.sqrt()
        })
    })
}
