//! Maximum a posteriori hyperparameters, learned a little at a time.
//!
//! Each round improves the leading family from where it was, and lets one challenger try to beat
//! it: another family, or a fresh start. As results pile up, rounds become rarer.

use std::borrow::Cow;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::named::families;
use super::warm_start::{pack, unpack};
use super::{FitState, detail};
use crate::gp::{Data, FittedGp, GpPrior, MarginalLikelihood};
use crate::numerics::lbfgs::Stop;
use crate::strategy::Inference;
use crate::{Problem, Rng};

/// Hyperparameters are learned from at most this many results, plus one for each column.
const MOST_FITTED: usize = 128;
/// L-BFGS iterations: from the prior, from the last round's optimum, and from somewhere else.
const FIRST_STEPS: usize = 40;
const LEADER_STEPS: usize = 6;
const CHALLENGER_STEPS: usize = 16;

#[derive(Clone)]
pub struct MapFitter {
    models: Vec<Arc<GpPrior>>,
    handicaps: Vec<f64>,
    /// The index in θ of the ripples' variance.
    ripples: Option<usize>,
    with_prior: bool,
    seed: u64,
    /// The finished trials in the whole study.
    trials: usize,
    /// Hyperparameters are learned from at least this many results, if there are as many.
    least_fitted: usize,
}

impl MapFitter {
    pub fn new(problem: &Problem, trials: usize) -> Self {
        let families = families(problem, trials);
        let ripples = families[0].ripples;
        let (models, handicaps) =
            families.into_iter().map(|family| (Arc::new(family.model), family.handicap)).unzip();
        Self {
            models,
            handicaps,
            ripples,
            with_prior: problem.plan().inference.value != Inference::Mle,
            seed: problem.seed,
            trials,
            least_fitted: 0,
        }
    }

    pub fn learning_from(&self, least_fitted: usize) -> Self {
        Self { least_fitted, ..self.clone() }
    }

    /// `None` if not even the prior's hyperparameters give a usable model.
    pub(super) fn fit(&self, data: &Data, state: &mut FitState) -> Option<FittedGp> {
        let fits_models = state
            .thetas
            .iter()
            .map(Vec::len)
            .eq(self.models.iter().map(|model| model.hypers.len()));
        if !fits_models || state.leader >= self.models.len() {
            *state =
                FitState { outliers: std::mem::take(&mut state.outliers), ..FitState::default() };
        }
        let fit = self.reuse(data, state).or_else(|| {
            self.hold_round(data, state);
            self.settle(data, state)
        });
        fit.or_else(|| {
            MarginalLikelihood::new(&self.models[0], data).into_fit(&self.models[0].start())
        })
    }

    /// Carries the leading family of a state over to slightly different data.
    pub(super) fn refit(
        &self,
        data: &Data,
        state: &mut FitState,
        steps: usize,
    ) -> Option<FittedGp> {
        let theta = unpack(&state.thetas[state.leader]);
        let (_, theta) = self.improve(&self.thinned(data), state.leader, theta, steps);
        state.thetas[state.leader] = pack(&theta);
        self.settle(data, state)
    }

    fn settle(&self, data: &Data, state: &mut FitState) -> Option<FittedGp> {
        let mut fit = self.condition(data, state)?;
        while let Some((noisier, raised)) = self.with_more_noise(data, state)
            && noisier.log_likelihood > fit.log_likelihood
        {
            (fit, *state) = (noisier, raised);
        }
        (state.trials, state.fitness) =
            (self.trials, (1e3 * fit.log_likelihood / data.count() as f64) as i64);
        Some(fit)
    }

    /// A thinned sample has few close pairs, and so shows too little of the noise. All the results
    /// get to raise it.
    fn with_more_noise(&self, data: &Data, state: &FitState) -> Option<(FittedGp, FitState)> {
        let (mut raised, mut theta) = (state.clone(), unpack(&state.thetas[state.leader]));
        let noise = &self.models[state.leader].hypers[GpPrior::NOISE];
        theta[GpPrior::NOISE] = (theta[GpPrior::NOISE] + 1.0).max(noise.start);
        if data.count() <= self.most_fitted(data) || theta[GpPrior::NOISE] > noise.upper {
            return None;
        }
        raised.thetas[state.leader] = pack(&theta);
        Some((self.condition(data, &raised)?, raised))
    }

    fn condition(&self, data: &Data, state: &FitState) -> Option<FittedGp> {
        let (model, theta) = (&self.models[state.leader], unpack(&state.thetas[state.leader]));
        let fit = MarginalLikelihood::new(model, data).into_fit(&theta)?;
        Some(detail::as_noise(&fit, self.ripples).unwrap_or(fit))
    }

    /// The last round's model, if few results have come since and they are no surprise to it.
    fn reuse(&self, data: &Data, state: &FitState) -> Option<FittedGp> {
        let n = data.count() as f64;
        let patience = (n * n / 1500.0).min(0.12 * n);
        if state.trials == 0 || self.trials.abs_diff(state.trials) as f64 > patience {
            return None;
        }
        let fit = self.condition(data, state)?;
        let shortfall = state.fitness as f64 / 1e3 * n - fit.log_likelihood;
        (shortfall < 5.0 + 0.05 * n).then_some(fit)
    }

    /// Hyperparameters settle long before the posterior does, and each step costs n³.
    fn most_fitted(&self, data: &Data) -> usize {
        self.least_fitted.max(MOST_FITTED + data.width)
    }

    fn thinned<'a>(&self, data: &'a Data) -> Cow<'a, Data> {
        data.thinned(self.most_fitted(data))
    }

    /// A better θ for a family, after its score.
    fn improve(
        &self,
        data: &Data,
        family: usize,
        mut theta: Vec<f64>,
        iterations: usize,
    ) -> (f64, Vec<f64>) {
        let stop = Stop { iterations, gradient: 0.02, gain: 0.02, first_step: 0.3 };
        let score = MarginalLikelihood::new(&self.models[family], data).maximize(
            &mut theta,
            self.with_prior,
            stop,
        );
        (if score.is_nan() { f64::NEG_INFINITY } else { score - self.handicaps[family] }, theta)
    }

    fn hold_round(&self, data: &Data, state: &mut FitState) {
        let data = &*self.thinned(data);
        let count = self.models.len();
        let is_first = state.thetas.is_empty();
        if is_first {
            state.thetas = self.models.iter().map(|model| pack(&model.start())).collect();
        }
        let (mut best, theta) = self.improve(
            data,
            state.leader,
            unpack(&state.thetas[state.leader]),
            if is_first { FIRST_STEPS } else { LEADER_STEPS },
        );
        state.thetas[state.leader] = pack(&theta);
        // A batch of results earns a second challenger.
        let due = if is_first {
            count
        } else if state.trials == 0 || data.count() > 100 {
            1
        } else {
            self.trials.abs_diff(state.trials).clamp(1, count.min(2))
        };
        for _ in 0..due {
            state.rounds += 1;
            let family = state.rounds % count;
            let mut start = unpack(&state.thetas[family]);
            if family == state.leader {
                start = self.fresh_start(family, state.rounds);
            } else if (state.rounds / count).is_multiple_of(2) {
                start
                    .iter_mut()
                    .zip(unpack(&state.thetas[state.leader]))
                    .for_each(|(own, leaders)| *own = leaders);
            }
            let (score, theta) = self.improve(data, family, start, CHALLENGER_STEPS);
            if family != state.leader || score > best {
                state.thetas[family] = pack(&theta);
            }
            if score > best {
                (best, state.leader) = (score, family);
            }
        }
    }

    /// The prior's centre, shaken, and by turns nearly free of noise or full of it.
    fn fresh_start(&self, family: usize, round: usize) -> Vec<f64> {
        let mut rng = Rng::seed_from_u64(self.seed ^ round as u64);
        let mut theta = self.models[family].start();
        theta.iter_mut().for_each(|value| *value += 0.2 * rng.sample::<f64, _>(StandardNormal));
        theta[GpPrior::NOISE] =
            if (round / self.models.len()).is_multiple_of(2) { -2.5 } else { -8.0 };
        theta
    }
}
