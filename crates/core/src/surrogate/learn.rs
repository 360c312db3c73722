//! Learns hyperparameters a little at a time.
//!
//! Each round improves the leading family from where it was, and lets one challenger try to beat
//! it: another family, or a fresh start. As results pile up, rounds become rarer.

use std::borrow::Cow;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::Surrogate;
use super::method::Notes;
use super::structure::families;
use crate::gp::{Data, Evidence, Fit, Model};
use crate::lbfgs::Stop;
use crate::strategy::Inference;
use crate::{Problem, Rng};

/// Hyperparameters are learned from at most this many results, plus one for each column.
const MOST_FITTED: usize = 128;
const FIRST_STEPS: usize = 40;
const LEADER_STEPS: usize = 6;
const CHALLENGER_STEPS: usize = 16;

/// What one quantity's earlier rounds found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lesson {
    /// By family, in thousandths.
    thetas: Vec<Vec<i32>>,
    leader: usize,
    pub(super) rounds: usize,
    /// The finished trials at the last round, and the log likelihood per result then, in thousandths.
    trials: usize,
    fitness: i64,
    /// The trials that are left out of the model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) strays: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) notes: Option<Notes>,
}

pub(super) fn pack(theta: &[f64]) -> Vec<i32> {
    theta.iter().map(|value| (value * 1e3).round() as i32).collect()
}

pub(super) fn unpack(packed: &[i32]) -> Vec<f64> {
    packed.iter().map(|&value| f64::from(value) / 1e3).collect()
}

impl Lesson {
    /// Makes the next fit hold a round, because the quantity itself has changed.
    pub fn expire(&mut self) {
        self.trials = 0;
    }
}

pub struct Learner {
    models: Vec<Arc<Model>>,
    handicaps: Vec<f64>,
    with_prior: bool,
    seed: u64,
    /// The finished trials in the whole study.
    trials: usize,
    /// Hyperparameters are learned from at least this many results, if there are as many.
    pub(super) least_fitted: usize,
}

impl Learner {
    pub fn new(problem: &Problem, trials: usize) -> Self {
        let families = families(problem, trials);
        let (models, handicaps) =
            families.into_iter().map(|family| (Arc::new(family.model), family.handicap)).unzip();
        Self {
            models,
            handicaps,
            with_prior: problem.plan().inference.value != Inference::Mle,
            seed: problem.seed,
            trials,
            least_fitted: 0,
        }
    }

    /// `None` if not even the prior's hyperparameters give a usable model.
    pub fn learn(&self, data: &Data, lesson: &mut Lesson) -> Option<Surrogate> {
        Some(Surrogate::new(vec![self.fit(data, lesson)?]))
    }

    pub(super) fn fit(&self, data: &Data, lesson: &mut Lesson) -> Option<Fit> {
        let fits_models = lesson
            .thetas
            .iter()
            .map(Vec::len)
            .eq(self.models.iter().map(|model| model.hypers.len()));
        if !fits_models || lesson.leader >= self.models.len() {
            *lesson = Lesson { strays: std::mem::take(&mut lesson.strays), ..Lesson::default() };
        }
        let fit = self.reuse(data, lesson).or_else(|| {
            self.hold_round(data, lesson);
            self.settle(data, lesson)
        });
        fit.or_else(|| Evidence::new(&self.models[0], data).into_fit(&self.models[0].start()))
    }

    /// Carries the leading family of a lesson over to slightly different data.
    pub(super) fn refit(&self, data: &Data, lesson: &mut Lesson, steps: usize) -> Option<Fit> {
        let theta = unpack(&lesson.thetas[lesson.leader]);
        let (_, theta) = self.improve(&self.thinned(data), lesson.leader, theta, steps);
        lesson.thetas[lesson.leader] = pack(&theta);
        self.settle(data, lesson)
    }

    fn settle(&self, data: &Data, lesson: &mut Lesson) -> Option<Fit> {
        let fit = self.condition(data, lesson)?;
        (lesson.trials, lesson.fitness) =
            (self.trials, (1e3 * fit.log_likelihood / data.count() as f64) as i64);
        Some(fit)
    }

    fn condition(&self, data: &Data, lesson: &Lesson) -> Option<Fit> {
        Evidence::new(&self.models[lesson.leader], data)
            .into_fit(&unpack(&lesson.thetas[lesson.leader]))
    }

    /// The last round's model, if few results have come since and they are no surprise to it.
    fn reuse(&self, data: &Data, lesson: &Lesson) -> Option<Fit> {
        let n = data.count() as f64;
        let patience = (n * n / 1500.0).min(0.12 * n);
        if lesson.trials == 0 || self.trials.abs_diff(lesson.trials) as f64 > patience {
            return None;
        }
        let fit = self.condition(data, lesson)?;
        let shortfall = lesson.fitness as f64 / 1e3 * n - fit.log_likelihood;
        (shortfall < 5.0 + 0.05 * n).then_some(fit)
    }

    /// Hyperparameters settle long before the posterior does, and each step costs n³.
    fn thinned<'a>(&self, data: &'a Data) -> Cow<'a, Data> {
        data.thinned(self.least_fitted.max(MOST_FITTED + data.width))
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
        let score =
            Evidence::new(&self.models[family], data).maximize(&mut theta, self.with_prior, stop);
        (if score.is_nan() { f64::NEG_INFINITY } else { score - self.handicaps[family] }, theta)
    }

    fn hold_round(&self, data: &Data, lesson: &mut Lesson) {
        let data = &*self.thinned(data);
        let count = self.models.len();
        let is_first = lesson.thetas.is_empty();
        if is_first {
            lesson.thetas = self.models.iter().map(|model| pack(&model.start())).collect();
        }
        let (mut best, theta) = self.improve(
            data,
            lesson.leader,
            unpack(&lesson.thetas[lesson.leader]),
            if is_first { FIRST_STEPS } else { LEADER_STEPS },
        );
        lesson.thetas[lesson.leader] = pack(&theta);
        // A batch of results earns a second challenger.
        let due = if is_first {
            count
        } else if lesson.trials == 0 || data.count() > 100 {
            1
        } else {
            self.trials.abs_diff(lesson.trials).clamp(1, count.min(2))
        };
        for _ in 0..due {
            lesson.rounds += 1;
            let family = lesson.rounds % count;
            let mut start = unpack(&lesson.thetas[family]);
            if family == lesson.leader {
                start = self.fresh_start(family, lesson.rounds);
            } else if (lesson.rounds / count).is_multiple_of(2) {
                start
                    .iter_mut()
                    .zip(unpack(&lesson.thetas[lesson.leader]))
                    .for_each(|(own, leaders)| *own = leaders);
            }
            let (score, theta) = self.improve(data, family, start, CHALLENGER_STEPS);
            if family != lesson.leader || score > best {
                lesson.thetas[family] = pack(&theta);
            }
            if score > best {
                (best, lesson.leader) = (score, family);
            }
        }
    }

    /// The prior's centre, shaken, and by turns nearly free of noise or full of it.
    fn fresh_start(&self, family: usize, round: usize) -> Vec<f64> {
        let mut rng = Rng::seed_from_u64(self.seed ^ round as u64);
        let mut theta = self.models[family].start();
        theta.iter_mut().for_each(|value| *value += 0.2 * rng.sample::<f64, _>(StandardNormal));
        theta[Model::NOISE] =
            if (round / self.models.len()).is_multiple_of(2) { -2.5 } else { -8.0 };
        theta
    }
}
