//! Maximises the acquisition: screens many legal points, then climbs from the most promising.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::choices::{Choices, Taken};
use super::evidence::is_clear;
use crate::Rng;
use crate::acquisition::{AcquisitionContext, Sum};
use crate::model::{BaselinePoint, FantasyModels};
use crate::numerics::lbfgs::Stop;
use crate::numerics::pareto;
use crate::space::{Ascent, Point, Space, Surface, features_of, squared_distance};

/// For the first point of a batch: random points, points near the best, and climbs from them.
const SAMPLES: f64 = 192.0;
const PERTURBATIONS: f64 = 96.0;
const CLIMBS: f64 = 6.0;
const LATER_CLIMBS: f64 = 2.0;
/// Beyond this many known points, those counts shrink.
const FULL_EFFORT_UP_TO: f64 = 80.0;
const CLIMB: Stop = Stop { iterations: 30, gradient: 1e-3, gain: 3e-3, first_step: 0.05 };
/// The least share of those counts, and the share of them that later points of a batch draw afresh.
const LEAST_EFFORT: f64 = 0.3;
const LATER_SHARE: f64 = 0.25;
/// How many candidates a batch keeps, and how many of the leaders each later point scores again.
const POOL: usize = 512;
const RESCORED: f64 = 32.0;
/// How many points are scored in one pass, and how many of a list's leaders are scored again.
const CHUNK: usize = 1024;
/// In length scales, how much further from the others each climb must start than the one before.
const START_SPACING: f64 = 0.15;
/// The places, among the best points, that are looked around. The very best gets most attention.
const ANCHORS: [usize; 7] = [0, 0, 0, 1, 2, 3, 5];
/// A perturbation's size in length scales, and the logarithm of how much smaller it may be.
const WIDEST_MOVE: f64 = 0.7;
const MOVE_RANGE: f64 = 6.0;
/// About how many parameters a perturbation moves: by turns many, or hardly more than one.
const MOVED: [f64; 2] = [10.0, 1.5];
/// A new category is a long way to go, so it is rarely part of a move.
const CATEGORY_CHANCE: f64 = 0.2;

struct Candidate {
    point: Point,
    features: Vec<f64>,
    value: f64,
}

impl Candidate {
    fn new(space: &Space, point: Point) -> Self {
        Self { features: features_of(space, &point), point, value: f64::NEG_INFINITY }
    }
}

/// The candidates of one batch, the best first. Each point taken lowers the acquisition, so their
/// old scores are upper bounds, and only the leaders need scoring again.
#[derive(Default)]
pub struct MultiStart {
    pool: Vec<Candidate>,
}

fn score(candidates: &mut [Candidate], surface: &mut dyn Surface) {
    for candidates in candidates.chunks_mut(CHUNK) {
        let features: Vec<f64> =
            candidates.iter().flat_map(|candidate| &candidate.features).copied().collect();
        let mut values = vec![0.0; candidates.len()];
        surface.values(&features, &mut values);
        candidates.iter_mut().zip(values).for_each(|(candidate, value)| candidate.value = value);
    }
}

fn rank(candidates: &mut [Candidate]) {
    candidates.sort_by(|a, b| b.value.total_cmp(&a.value));
}

/// The candidate that would lead if `priors` were no part of the scores. `None` if there are none.
fn best_without<'a>(priors: &mut Sum, scored: &'a [Candidate]) -> Option<&'a Candidate> {
    priors.0.first()?;
    let values = scored.iter().map(|candidate| {
        (candidate, candidate.value - priors.value_and_gradient(&candidate.features, &mut []))
    });
    values.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(candidate, _)| candidate)
}

impl MultiStart {
    /// A search that has this point to beat, and looks less far.
    pub fn resuming(space: &Space, point: Point) -> Self {
        Self { pool: vec![Candidate::new(space, point)] }
    }

    pub fn has_begun(&self) -> bool {
        !self.pool.is_empty()
    }

    pub fn maximize(
        &mut self,
        mut surface: Sum,
        context: &AcquisitionContext,
        choices: &Choices,
        taken: &Taken,
        rng: &mut Rng,
    ) -> Option<Point> {
        let space = choices.space;
        let is_free = |point: &Point| choices.is_free(point, taken);
        let candidates = |points: Vec<Point>| -> Vec<Candidate> {
            points.into_iter().filter(is_free).map(|point| Candidate::new(space, point)).collect()
        };
        self.pool.retain(|candidate| is_free(&candidate.point));
        let is_first = self.pool.is_empty();
        if let Some(listed) = &choices.listed {
            if is_first {
                self.pool = candidates(listed.clone());
            }
            let fresh = if is_first { self.pool.len() } else { self.pool.len().min(CHUNK) };
            score(&mut self.pool[..fresh], &mut surface);
            rank(&mut self.pool[..fresh]);
            let scored = &self.pool[..fresh];
            let best = scored.first().map(|best| {
                let rival = best_without(&mut surface.take_priors(), scored)
                    .filter(|rival| is_clear(context.models, &best.features, &rival.features));
                rival.unwrap_or(best).point.clone()
            });
            rank(&mut self.pool);
            return best;
        }

        let scales = length_scales(context);
        // Each score costs n², and among many results one more choice matters less.
        let effort =
            (FULL_EFFORT_UP_TO / context.models.baseline.len() as f64).clamp(LEAST_EFFORT, 1.0);
        let share = effort * if is_first { 1.0 } else { LATER_SHARE };
        let mut points = choices.domain.sample(rng, (SAMPLES * share) as usize);
        let anchors = anchors(context.models);
        for _ in 0..(PERTURBATIONS * share) as usize {
            let Some(anchor) = anchors.choose(rng) else { break };
            points.extend(
                choices.domain.snap(&perturbed(space, &anchor.features, &scales, rng), rng),
            );
        }
        let mut fresh = candidates(points);
        fresh.extend(self.pool.drain(..self.pool.len().min((RESCORED * effort) as usize)));
        score(&mut fresh, &mut surface);
        rank(&mut fresh);

        let ascent = Ascent { scales: &scales, stop: CLIMB };
        let mut peaks = Vec::new();
        for start in starts(
            &fresh,
            &scales,
            (effort * if is_first { CLIMBS } else { LATER_CLIMBS }).ceil() as usize,
        ) {
            let (peak, _) = choices.domain.ascend(&start.point, &mut surface, &ascent, rng);
            if is_free(&peak) {
                peaks.push(peak)
            } else {
                peaks.extend(choices.region.neighbours(&peak, rng))
            }
        }
        let mut peaks = candidates(peaks);
        score(&mut peaks, &mut surface);
        fresh.extend(peaks);
        rank(&mut fresh);
        let is_allowed = |candidate: &&Candidate| surface.allows(&candidate.features);
        let best = fresh.iter().find(is_allowed).or(fresh.first());
        let best = best.filter(|best| best.value > f64::NEG_INFINITY).map(|best| {
            if surface.take_priors().0.is_empty() {
                return best.point.clone();
            }
            let (peak, _) = choices.domain.ascend(&best.point, &mut surface, &ascent, rng);
            let features = features_of(space, &peak);
            let overrules = is_free(&peak)
                && surface.allows(&features)
                && is_clear(context.models, &best.features, &features);
            if overrules { peak } else { best.point.clone() }
        });
        self.pool.extend(fresh);
        rank(&mut self.pool);
        self.pool.truncate(POOL);
        best
    }
}

/// The shortest length scale of each column among the objectives' models.
fn length_scales(context: &AcquisitionContext) -> Vec<f64> {
    let FantasyModels { problem, metrics, .. } = context.models;
    let width = problem.space().columns().len();
    let each = metrics[..problem.objectives().len()]
        .iter()
        .flatten()
        .map(|ensemble| ensemble.length_scales(width));
    each.fold(vec![1.0; width], |least, scales| {
        least.iter().zip(scales).map(|(least, scale)| scale.min(*least)).collect()
    })
}

/// The points to look around: the best, the Pareto front, or the nearest to being feasible.
fn anchors<'a>(models: &'a FantasyModels) -> Vec<&'a BaselinePoint> {
    let mut baseline: Vec<&BaselinePoint> = models.feasible().collect();
    if models.objectives().len() > 1 && !baseline.is_empty() {
        let utilities: Vec<Vec<f64>> =
            baseline.iter().map(|known| known.utilities.clone()).collect();
        return pareto::front(&utilities).into_iter().map(|i| baseline[i]).collect();
    }
    baseline = models.within_reach().collect();
    let utility = |known: &BaselinePoint| known.utilities.first().copied().unwrap_or(0.0);
    baseline.sort_by(|a, b| {
        a.violation.total_cmp(&b.violation).then(utility(b).total_cmp(&utility(a)))
    });
    ANCHORS.iter().filter_map(|&place| baseline.get(place).copied()).collect()
}

/// Moves some parameters by a random amount between a length scale and a small fraction of one: late in
/// a search, the acquisition's peaks are that narrow.
fn perturbed(space: &Space, features: &[f64], scales: &[f64], rng: &mut Rng) -> Vec<f64> {
    let size = WIDEST_MOVE * (-MOVE_RANGE * rng.random::<f64>().powi(2)).exp();
    let chance = (MOVED[usize::from(!rng.random_bool(0.5))] / space.len() as f64).min(1.0);
    let always = rng.random_range(0..space.len());
    let mut moved = features.to_vec();
    for (k, column) in space.own_columns() {
        let must_move = column.parameter == always;
        if !must_move && !rng.random_bool(chance) {
            continue;
        }
        let normal: f64 = rng.sample(StandardNormal);
        match column.levels {
            Some(levels) if column.categorical => {
                if must_move || rng.random_bool(CATEGORY_CHANCE) {
                    moved[k] = rng.random_range(0..levels) as f64;
                }
            }
            // One parameter always moves by at least a step, or the point would be no new one.
            Some(levels) if must_move => {
                moved[k] += normal.signum()
                    * (size * scales[k] * normal.abs()).max(1.0 / (levels.max(2) - 1) as f64)
            }
            _ => moved[k] += size * scales[k] * normal,
        }
    }
    moved
}

/// The best candidates that are not right beside a better one.
fn starts<'a>(ranked: &'a [Candidate], scales: &[f64], count: usize) -> Vec<&'a Candidate> {
    let scaled = |candidate: &Candidate| -> Vec<f64> {
        candidate.features.iter().zip(scales).map(|(x, scale)| x / scale).collect()
    };
    let mut chosen: Vec<(&Candidate, Vec<f64>)> = Vec::new();
    for candidate in ranked {
        let place = scaled(candidate);
        // Each further start must lie further away, so that some climb other hills.
        let apart = START_SPACING * chosen.len() as f64;
        if chosen.iter().all(|(_, other)| squared_distance(&place, other) > apart * apart) {
            chosen.push((candidate, place));
            if chosen.len() == count {
                break;
            }
        }
    }
    chosen.into_iter().map(|(candidate, _)| candidate).collect()
}
