//! Fits a quantity in the way that the plan names, in two steps that combine freely: what finds
//! the structure and hyperparameters, and what conditions on the results.

use std::borrow::Cow;
use std::sync::Arc;

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::results::{Results, Sample};
use super::{Learner, Lesson, Surrogate, groups, mcmc, strays, structure};
use crate::gp::{Data, Evidence, Fit, Model, fit_random_features, fit_sparse};
use crate::space::squared_distance;
use crate::strategy::{Inference, ModelKind};
use crate::{Problem, Rng};

/// How many results the hyperparameters of a `sparse` or `random_features` model are learned from.
const LARGE_SAMPLE: usize = 448;
/// The same where each step is dearer, or steps are many.
const SMALL_SAMPLE: usize = 224;
/// The members of a sampled model hold at most about this many entries of M between them.
const MOST_ENTRIES: usize = 1 << 25;

/// What the methods here remember beside the [`Learner`]. Numbers are in thousandths.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Of the data that they were made from.
    fingerprint: u32,
    /// For an additive model: each parameter's group, and the best hyperparameters.
    pub groups: Vec<usize>,
    pub theta: Vec<i32>,
    /// For MCMC: the last draws, then the logarithms of the chain's scales and step.
    pub draws: Vec<Vec<i32>>,
    pub tuning: Vec<i32>,
}

/// The circumstances of one fit.
pub struct Occasion<'a> {
    pub problem: &'a Problem,
    pub data: &'a Data,
    /// Whether the data differ from those of the notes.
    pub is_new: bool,
    pub rng: Rng,
    pub out_of_time: &'a dyn Fn() -> bool,
}

pub struct Method<'a> {
    problem: &'a Problem,
    learner: Learner,
    out_of_time: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> Method<'a> {
    pub fn new(
        problem: &'a Problem,
        trials: usize,
        out_of_time: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        let mut learner = Learner::new(problem, trials);
        if problem.plan().summarizes() {
            learner.least_fitted = LARGE_SAMPLE;
        }
        Self { problem, learner, out_of_time }
    }

    /// The trials that a metric's model is fitted to, and the model.
    pub(super) fn learn_metric(
        &self,
        metric: usize,
        results: &Results,
        lesson: &mut Lesson,
    ) -> Option<(Vec<u64>, Surrogate)> {
        // A broken limit is never explained away.
        let has_limit = self.problem.limits().iter().any(|limit| limit.metric == metric);
        if self.problem.plan().allows_strays && !has_limit {
            return strays::learn(&self.learner, results, lesson);
        }
        lesson.strays.clear();
        let Sample { ids, data } = results.without(&[])?;
        Some((ids, self.learn(&data, lesson)?))
    }

    /// `None` if no usable model is found, or if time runs out before all results are summed up.
    pub fn learn(&self, data: &Data, lesson: &mut Lesson) -> Option<Surrogate> {
        let plan = self.problem.plan();
        let fits = match (plan.model.value, plan.inference.value) {
            (ModelKind::Additive, _) | (_, Inference::Mcmc) => self.learn_with_notes(data, lesson),
            (ModelKind::Sparse | ModelKind::RandomFeatures, _) => self.summarize(data, lesson)?,
            (ModelKind::Alebo, Inference::Map) => {
                let mode = self.learner.learn(data, lesson)?.members.swap_remove(0).fit;
                let sample = data.thinned(SMALL_SAMPLE);
                let thetas = mcmc::laplace(&mode.posterior, &mut self.occasion(&sample, 0, true));
                let mut fits = self.condition(mode.posterior.model(), &thetas, data);
                fits.insert(0, mode);
                fits
            }
            _ => return self.learner.learn(data, lesson),
        };
        (!fits.is_empty()).then(|| Surrogate::new(fits))
    }

    fn occasion<'b>(&'b self, data: &'b Data, stream: u32, is_new: bool) -> Occasion<'b> {
        let rng = Rng::seed_from_u64(self.problem.seed ^ u64::from(stream));
        Occasion { problem: self.problem, data, is_new, rng, out_of_time: self.out_of_time }
    }

    fn learn_with_notes(&self, data: &Data, lesson: &mut Lesson) -> Vec<Fit> {
        let (plan, notes) = (self.problem.plan(), lesson.notes.get_or_insert_default());
        let (sample, fingerprint) = (data.thinned(SMALL_SAMPLE), fingerprint(data));
        let mut occasion = self.occasion(&sample, fingerprint, fingerprint != notes.fingerprint);
        notes.fingerprint = fingerprint;
        let (model, start) = if plan.model.value == ModelKind::Additive {
            groups::learn(notes, &mut occasion)
        } else {
            let model = structure::families(self.problem, data.count()).swap_remove(0).model;
            let start = model.start();
            (Arc::new(model), start)
        };
        let thetas = match plan.inference.value {
            Inference::Mcmc => mcmc::sample(&model, start, notes, &mut occasion),
            _ => vec![start],
        };
        let fits = self.condition(&model, &thetas, data);
        if fits.is_empty() { self.condition(&model, &[model.start()], data) } else { fits }
    }

    fn condition(&self, model: &Arc<Model>, thetas: &[Vec<f64>], data: &Data) -> Vec<Fit> {
        let affordable = thetas.iter().take((MOST_ENTRIES / data.count().pow(2)).max(2));
        let in_time = affordable.enumerate().take_while(|(i, _)| *i == 0 || !(self.out_of_time)());
        in_time.filter_map(|(_, theta)| Evidence::new(model, data).into_fit(theta)).collect()
    }

    fn summarize(&self, data: &Data, lesson: &mut Lesson) -> Option<Vec<Fit>> {
        let sampled = self.learner.learn(&near_and_far(data), lesson)?.members.swap_remove(0).fit;
        let fit = if self.problem.plan().model.value == ModelKind::Sparse {
            fit_sparse(&sampled, data, self.out_of_time)
        } else {
            // Features that change with the data keep one draw's blind spots from lasting.
            let mut rng = self.occasion(data, fingerprint(data), true).rng;
            fit_random_features(&sampled, data, &mut rng, self.out_of_time)
        };
        Some(vec![fit?])
    }
}

/// Half of a large sample from all over the study, and half from around its best result. The first
/// half alone would be too thin to show the fine detail that all the results can resolve.
fn near_and_far(data: &Data) -> Cow<'_, Data> {
    let (n, half) = (data.count(), LARGE_SAMPLE / 2);
    let best = (0..n).min_by(|&a, &b| data.gaps[a].total_cmp(&data.gaps[b]));
    let Some(best) = best.filter(|_| n > LARGE_SAMPLE) else { return Cow::Borrowed(data) };
    let mut distances: Vec<f64> =
        (0..n).map(|i| squared_distance(data.row(i), data.row(best))).collect();
    (0..half).for_each(|i| distances[i * n / half] = -1.0);
    let mut rows = Vec::from_iter(0..n);
    rows.select_nth_unstable_by_key(LARGE_SAMPLE, |&i| {
        (distances[i] >= 0.0, distances[i].to_bits(), i)
    });
    rows.truncate(LARGE_SAMPLE);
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
