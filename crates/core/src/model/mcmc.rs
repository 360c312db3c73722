//! Draws hyperparameters from their posterior, for the acquisition to be averaged over.
//!
//! The chain goes on from call to call: one more result moves the posterior so little that a short
//! warm-up is enough.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::fitter::FitContext;
use super::warm_start::{StructureState, pack, unpack};
use crate::gp::{GpPrior, MarginalLikelihood, Posterior};
use crate::numerics::lbfgs::Stop;
use crate::numerics::nuts::{Chain, Sampler};

const MEMBERS: usize = 8;
/// The moves between two tunings of the chain's scales.
const WINDOW: usize = 16;
/// The windows of warm-up, and the moves from one draw to the next.
const NEW_CHAIN: (usize, usize) = (3, 4);
const NEW_LARGE_CHAIN: (usize, usize) = (6, 8);
const RUNNING_CHAIN: (usize, usize) = (1, 4);

fn log_posterior(
    evidence: &mut MarginalLikelihood,
    model: &GpPrior,
    theta: &[f64],
    gradient: &mut [f64],
) -> f64 {
    evidence.log_likelihood(theta, gradient) + model.log_prior(theta, gradient)
}

/// Draws by NUTS, from where the notes left the chain or else from the mode nearest to `start`.
pub fn sample(
    model: &Arc<GpPrior>,
    mut start: Vec<f64>,
    notes: &mut StructureState,
    context: &mut FitContext,
) -> Vec<Vec<f64>> {
    let size = start.len();
    let is_usable =
        notes.tuning.len() == size + 1 && notes.draws.iter().all(|draw| draw.len() == size);
    let last = notes.draws.last().filter(|_| is_usable);
    if context.is_new || last.is_none() {
        let mut evidence = MarginalLikelihood::new(model, context.data);
        let (mut chain, (windows, stride)) = if let Some(last) = last {
            let mut scales: Vec<f64> = unpack(&notes.tuning).into_iter().map(f64::exp).collect();
            let step = scales.remove(size);
            (Chain { position: unpack(last), scales, step }, RUNNING_CHAIN)
        } else {
            let stop = Stop { iterations: 40, gradient: 0.05, gain: 0.05, first_step: 0.3 };
            evidence.maximize(&mut start, true, stop);
            // With many hyperparameters, the mode lies far from where most of the posterior does.
            let length = if size < 24 { NEW_CHAIN } else { NEW_LARGE_CHAIN };
            (Chain { position: start, scales: vec![0.5; size], step: 0.3 }, length)
        };
        let (lower, upper) = evidence.bounds();
        let mut sampler = Sampler {
            density: &mut |theta, gradient| log_posterior(&mut evidence, model, theta, gradient),
            lower: &lower,
            upper: &upper,
            depth: 5,
            rng: &mut context.rng,
            out_of_time: context.out_of_time,
        };
        (0..windows).for_each(|_| sampler.warm_up(&mut chain, WINDOW));
        notes.draws =
            sampler.draw(&mut chain, MEMBERS, stride).iter().map(|draw| pack(draw)).collect();
        notes.tuning =
            pack(&Vec::from_iter(chain.scales.iter().chain([&chain.step]).map(|x| x.ln())));
    }
    notes.draws.iter().map(|draw| unpack(draw)).collect()
}

/// Draws of ALEBO's metric around its mode, from a Laplace approximation with a diagonal Hessian.
/// A single metric, with its many entries, would be far too sure of itself.
pub fn laplace(mode: &Posterior, context: &mut FitContext) -> Vec<Vec<f64>> {
    const STEP: f64 = 1e-4;
    const LEAST_CURVATURE: f64 = 4.0;
    let (model, theta) = (mode.model(), mode.theta());
    let mut evidence = MarginalLikelihood::new(model, context.data);
    let mut gradient_at = |theta: &[f64]| {
        let mut gradient = vec![0.0; theta.len()];
        log_posterior(&mut evidence, model, theta, &mut gradient);
        gradient
    };
    let (slopes, mut draws) = (gradient_at(theta), vec![theta.to_vec(); MEMBERS / 2]);
    let entries = model.map.as_ref().map_or(0, |map| map.width().pow(2));
    for k in (theta.len() - entries..theta.len()).take_while(|_| !(context.out_of_time)()) {
        let mut moved = theta.to_vec();
        moved[k] += STEP;
        let curvature = ((slopes[k] - gradient_at(&moved)[k]) / STEP).max(LEAST_CURVATURE);
        for draw in &mut draws {
            draw[k] += context.rng.sample::<f64, _>(StandardNormal) / curvature.sqrt();
        }
    }
    draws
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use serde_json::json;

    use super::*;
    use crate::Rng;
    use crate::gp::{Axis, Data, Focus, Hyperparameter, Kernel, Shape, Stationary};
    use crate::testing::Study;

    #[test]
    fn a_chain_resumed_from_its_notes_recovers_the_posterior_on_a_grid() {
        // The noise, which presses against its lower bound, and the length scale are free.
        let (noise, weight) = (
            Hyperparameter::normal(-4.0, 2.0).within(-6.0, 1.0),
            Hyperparameter::normal(2.0, 2.0).within(-4.0, 8.0),
        );
        let axes = vec![Axis { coordinate: 0, categorical: false, weight: 3 }];
        let model = Arc::new(GpPrior {
            kernel: Kernel::Stationary(Stationary { shape: Shape::Matern52, axes, variance: 2 }),
            map: None,
            hypers: vec![noise, Hyperparameter::fixed(0.0), Hyperparameter::fixed(0.0), weight],
        });
        let (x, y) =
            (vec![0.0, 0.1, 0.3, 0.45, 0.6, 0.8, 1.0], [0.1, 0.7, 1.0, 0.2, -0.3, -1.1, 0.0]);
        let data = Data::new(1, x, &y, &[], Focus::Best).unwrap();
        let moments = |weighted: &[(f64, Vec<f64>)], k: usize| {
            let sum = |power| {
                weighted.iter().map(|(weight, theta)| weight * theta[k].powi(power)).sum::<f64>()
            };
            (sum(1) / sum(0), (sum(2) / sum(0) - (sum(1) / sum(0)).powi(2)).sqrt())
        };

        let mut evidence = MarginalLikelihood::new(&model, &data);
        let cell = |i: i32| {
            let (across, up) = (f64::from(i / 120) + 0.5, f64::from(i % 120) + 0.5);
            let theta = vec![-6.0 + 0.1 * across, 0.0, 0.0, -4.0 + 0.1 * up];
            (log_posterior(&mut evidence, &model, &theta, &mut [0.0; 4]).exp(), theta)
        };
        let grid: Vec<_> = (0..70 * 120).map(cell).collect();

        let (study, rng) = (Study::new(1, json!({})), Rng::seed_from_u64(0));
        let mut context = FitContext {
            problem: &study.problem,
            data: &data,
            is_new: true,
            rng,
            out_of_time: &|| false,
        };
        let mut notes = StructureState::default();
        let calls = (0..400).flat_map(|_| sample(&model, model.start(), &mut notes, &mut context));
        let draws: Vec<_> = calls.map(|theta| (1.0, theta)).collect();
        for k in [0, 3] {
            let (known, found) = (moments(&grid, k), moments(&draws, k));
            assert!(
                (found.0 - known.0).abs().max((found.1 - known.1).abs()) < 0.08 * known.1,
                "{found:?} is not {known:?}"
            );
        }
    }
}
