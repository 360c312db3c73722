//! Fits a quantity in the way that the plan names, in two steps that combine freely: what finds
//! the structure and hyperparameters, and what conditions on the results.

use std::borrow::Cow;
use std::sync::Arc;

use rand::SeedableRng;

use super::map::MapFitter;
use super::training::{Results, Sample};
use super::{Ensemble, FitState, groups, infeasible, mcmc, named};
use crate::gp::{
    Data, FittedGp, GpPrior, MOST_INDUCING, MarginalLikelihood, fit_random_features, fit_sparse,
};
use crate::space::squared_distance;
use crate::strategy::{Inference, ModelKind, Outliers};
use crate::{Problem, Rng};

/// How many results the hyperparameters of a `sparse` or `random_features` model are learned from.
const LARGE_SAMPLE: usize = 448;
/// The same where each step is dearer, or steps are many.
const SMALL_SAMPLE: usize = 224;
/// Results times the square of the inducing points, in the default's model of all results: some 30 ms.
const SUMMARY_WORK: usize = 200_000_000;
/// The members of a sampled model hold at most about this many entries of M between them.
const MOST_ENTRIES: usize = 1 << 25;

/// The circumstances of one fit.
pub struct FitContext<'a> {
    pub problem: &'a Problem,
    pub data: &'a Data,
    /// Whether the data differ from those of the notes.
    pub is_new: bool,
    pub rng: Rng,
    pub out_of_time: &'a dyn Fn() -> bool,
}

pub struct ModelFitter<'a> {
    problem: &'a Problem,
    fitter: MapFitter,
    out_of_time: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> ModelFitter<'a> {
    pub fn new(
        problem: &'a Problem,
        trials: usize,
        out_of_time: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        let mut fitter = MapFitter::new(problem, trials);
        if problem.plan().model.value.summarizes() {
            fitter = fitter.learning_from(LARGE_SAMPLE);
        }
        Self { problem, fitter, out_of_time }
    }

    /// The trials that a metric's model is fitted to, and the model.
    pub(super) fn learn_metric(
        &self,
        metric: usize,
        results: &Results,
        state: &mut FitState,
    ) -> Option<(Vec<u64>, Ensemble)> {
        // A broken limit is never explained away.
        let has_limit = self.problem.limits().iter().any(|limit| limit.metric == metric);
        if self.problem.plan().outliers.value == Outliers::SetAside && !has_limit {
            return infeasible::learn(&self.fitter, self.problem.limits(), results, state);
        }
        state.outliers.clear();
        let Sample { ids, data } = results.without(&[])?;
        Some((ids, self.learn(&data, state)?))
    }

    /// A model of all these results but the outliers, whose hyperparameters are learned from a sample
    /// that their values did not choose. `None` if time runs out.
    pub(super) fn learn_unbiased(
        &self,
        results: &Results,
        state: &mut FitState,
    ) -> Option<(Vec<u64>, Ensemble)> {
        let limits = if state.omits_infeasible { self.problem.limits() } else { &[] };
        let kept =
            results.only(|result| !limits.iter().any(|limit| infeasible::breaks(result, limit)));
        let Sample { ids, data } = kept.without(&state.outliers)?;
        let fitter = self.fitter.learning_from(SMALL_SAMPLE);
        let sampled = fitter
            .fit(&near_and_far(&data, SMALL_SAMPLE), state.unbiased.get_or_insert_default())?;
        let inducing = (SUMMARY_WORK / data.count()).isqrt().min(MOST_INDUCING);
        Some((ids, Ensemble::new(vec![fit_sparse(&sampled, &data, inducing, self.out_of_time)?])))
    }

    /// `None` if no usable model is found, or if time runs out before all results are summed up.
    pub fn learn(&self, data: &Data, state: &mut FitState) -> Option<Ensemble> {
        let plan = self.problem.plan();
        let fits = match (plan.model.value, plan.inference.value) {
            (ModelKind::Additive, _) | (_, Inference::Mcmc) => self.learn_with_notes(data, state),
            (ModelKind::Sparse | ModelKind::RandomFeatures, _) => self.summarize(data, state)?,
            (ModelKind::Alebo, Inference::Map) => {
                let mode = self.fitter.fit(data, state)?;
                let sample = data.thinned(SMALL_SAMPLE);
                let thetas = mcmc::laplace(&mode.posterior, &mut self.context(&sample, 0, true));
                let mut fits = self.condition(mode.posterior.model(), &thetas, data);
                fits.insert(0, mode);
                fits
            }
            (
                ModelKind::Bounded
                | ModelKind::Exact
                | ModelKind::Rembo
                | ModelKind::Alebo
                | ModelKind::DeepKernel,
                Inference::Map | Inference::Mle,
            ) => vec![self.fitter.fit(data, state)?],
        };
        (!fits.is_empty()).then(|| Ensemble::new(fits))
    }

    fn context<'b>(&'b self, data: &'b Data, stream: u32, is_new: bool) -> FitContext<'b> {
        let rng = Rng::seed_from_u64(self.problem.seed ^ u64::from(stream));
        FitContext { problem: self.problem, data, is_new, rng, out_of_time: self.out_of_time }
    }

    fn learn_with_notes(&self, data: &Data, state: &mut FitState) -> Vec<FittedGp> {
        let (plan, notes) = (self.problem.plan(), state.notes.get_or_insert_default());
        let (sample, fingerprint) = (data.thinned(SMALL_SAMPLE), fingerprint(data));
        let mut context = self.context(&sample, fingerprint, fingerprint != notes.fingerprint);
        notes.fingerprint = fingerprint;
        let (model, start) = if plan.model.value == ModelKind::Additive {
            groups::learn(notes, &mut context)
        } else {
            let model = named::families(self.problem, data.count()).swap_remove(0).model;
            let start = model.start();
            (Arc::new(model), start)
        };
        let thetas = match plan.inference.value {
            Inference::Mcmc => mcmc::sample(&model, start, notes, &mut context),
            Inference::Map | Inference::Mle => vec![start],
        };
        let fits = self.condition(&model, &thetas, data);
        if fits.is_empty() { self.condition(&model, &[model.start()], data) } else { fits }
    }

    fn condition(&self, model: &Arc<GpPrior>, thetas: &[Vec<f64>], data: &Data) -> Vec<FittedGp> {
        let affordable = thetas.iter().take((MOST_ENTRIES / data.count().pow(2)).max(2));
        let in_time = affordable.enumerate().take_while(|(i, _)| *i == 0 || !(self.out_of_time)());
        in_time
            .filter_map(|(_, theta)| MarginalLikelihood::new(model, data).into_fit(theta))
            .collect()
    }

    fn summarize(&self, data: &Data, state: &mut FitState) -> Option<Vec<FittedGp>> {
        let sampled = self.fitter.fit(&near_and_far(data, LARGE_SAMPLE), state)?;
        let fit = if self.problem.plan().model.value == ModelKind::Sparse {
            fit_sparse(&sampled, data, MOST_INDUCING, self.out_of_time)
        } else {
            // Features that change with the data keep one draw's blind spots from lasting.
            let mut rng = self.context(data, fingerprint(data), true).rng;
            fit_random_features(&sampled, data, &mut rng, self.out_of_time)
        };
        Some(vec![fit?])
    }
}

/// Half of a large sample from all over the study, and half from around its best result. The first
/// half alone would be too thin to show the fine detail that all the results can resolve.
fn near_and_far(data: &Data, size: usize) -> Cow<'_, Data> {
    let (n, half) = (data.count(), size / 2);
    let best = (0..n).min_by(|&a, &b| data.gaps[a].total_cmp(&data.gaps[b]));
    let Some(best) = best.filter(|_| n > size) else { return Cow::Borrowed(data) };
    let mut distances: Vec<f64> =
        (0..n).map(|i| squared_distance(data.row(i), data.row(best))).collect();
    (0..half).for_each(|i| distances[i * n / half] = -1.0);
    let mut rows = Vec::from_iter(0..n);
    rows.select_nth_unstable_by_key(size, |&i| (distances[i] >= 0.0, distances[i].to_bits(), i));
    rows.truncate(size);
    rows.sort_unstable();
    Cow::Owned(data.subset(&rows))
}

/// FNV-1a, since the standard hasher may change between releases.
fn fingerprint(data: &Data) -> u32 {
    let numbers = data.gaps.iter().chain(&data.errors).chain(&data.features);
    numbers.fold(0x811c_9dc5, |hash, number| {
        (hash ^ (*number as f32).to_bits()).wrapping_mul(0x0100_0193)
    })
}
