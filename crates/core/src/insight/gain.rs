//! What is left to gain: the model's expectation, and an optimistic bound (after Makarova et al., 2022).

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::gauge::Gauge;
use super::{Insight, View};
use crate::Rng;
use crate::acquisition::AcquisitionContext;
use crate::gp::Gaussian;
use crate::numerics::lbfgs::Stop;
use crate::numerics::{dot, pareto};
use crate::space::{Ascent, Point, Surface, squared_distance};
use crate::strategy::Acquisition;
use crate::study::reference;

/// How many standard deviations above its mean the function may plausibly lie.
const OPTIMISM: f64 = 2.5;
/// A point that is less likely than this to be feasible and to succeed promises nothing.
const LEAST_CHANCE: f64 = 0.1;
const CLIMBS: usize = 6;
const DRAWS: usize = 256;

pub struct Remaining {
    /// From the next `horizon` trials.
    pub expected: f64,
    pub at_most: f64,
}

/// A point that could still be tried.
struct Prospect {
    features: Vec<f64>,
    /// Of being feasible and succeeding.
    chance: f64,
    /// By objective, on the model's scale.
    beliefs: Vec<Gaussian>,
}

impl Insight<'_> {
    /// `None` until every objective has a model and some result is legal and feasible.
    pub(super) fn remaining(&self, horizon: usize) -> Option<Remaining> {
        let views: Vec<View> =
            (0..self.problem.objectives().len()).map(|j| self.view(j)).collect::<Option<_>>()?;
        let utilities: Vec<Vec<f64>> =
            self.models.contenders().map(|known| known.utilities.clone()).collect();
        let front = pareto::front_points(&utilities);
        front.first()?;
        let mut rng = self.rng();
        let extents: Vec<f64> = views.iter().map(|view| view.stretch(view.value(0.0))).collect();
        let gauge = Gauge::new(&front, self.reference(&front), &extents, &mut rng);
        let prospects = self.prospects(&views, &mut rng);
        let hopes: Vec<Vec<f64>> =
            prospects.iter().map(|prospect| self.hope(&views, prospect, OPTIMISM)).collect();
        let at_most = gauge.gain(hopes.iter().map(Vec::as_slice));
        let expected = self.expected(&views, &gauge, &prospects, horizon, &mut rng);
        Some(Remaining { expected, at_most: at_most.max(expected) })
    }

    /// With one objective, its best utility. With several, the reference of the hypervolume that `best` reports,
    /// or where that encloses nothing yet, one below all results.
    pub(super) fn reference(&self, front: &[Vec<f64>]) -> Vec<f64> {
        let objectives: Vec<usize> = (0..self.problem.objectives().len()).collect();
        if objectives.len() == 1 {
            return front[0].clone();
        }
        let leaders: Vec<Vec<f64>> = self
            .history
            .leaders(self.problem)
            .into_iter()
            .map(|(_, utilities)| utilities)
            .collect();
        let all = || self.models.legal().map(|known| known.utilities.clone()).collect::<Vec<_>>();
        match leaders.iter().any(|leader| *leader != leaders[0])
            || self.models.objectives() != objectives
        {
            true => reference(self.problem, &objectives, &leaders),
            false => reference(self.problem, &objectives, &all()),
        }
    }

    /// The best utilities within `reach` standard deviations of the mean.
    fn hope(&self, views: &[View], prospect: &Prospect, reach: f64) -> Vec<f64> {
        let best = |(view, belief): (&View, &Gaussian)| {
            let objective = &self.problem.objectives()[view.metric];
            let [a, b] = [-reach, reach].map(|z| view.value(belief.mean + z * belief.sd));
            match objective.target {
                Some(target) => objective.utility(target.max(a.min(b)).min(a.max(b))),
                None => objective.utility(a).max(objective.utility(b)),
            }
        };
        views.iter().zip(&prospect.beliefs).map(best).collect()
    }

    /// Points from all over the space and from around the best results, and the peaks above them.
    fn prospects(&self, views: &[View], rng: &mut Rng) -> Vec<Prospect> {
        let Some(region) = self.region() else { return Vec::new() };
        let mut points: Vec<Point> = region.enumerate(1024).unwrap_or_else(|| {
            let mut points = region.sample(rng, 512);
            let leaders: Vec<u64> = match views.len() {
                1 => self.history.best_first().take(8).collect(),
                _ => self.history.leaders(self.problem).into_iter().map(|(id, _)| id).collect(),
            };
            for _ in 0..256 {
                let (Some(&from), Some(&to)) = (leaders.choose(rng), leaders.choose(rng)) else {
                    break;
                };
                let (mut features, towards) =
                    (self.encode([self.point(from)]), self.encode([self.point(to)]));
                let (share, size) = (rng.random::<f64>(), 0.3 * (-5.0 * rng.random::<f64>()).exp());
                let columns = features.iter_mut().zip(towards).zip(self.problem.space().columns());
                for ((feature, towards), _) in columns.filter(|(_, column)| !column.categorical) {
                    *feature +=
                        share * (towards - *feature) + size * rng.sample::<f64, _>(StandardNormal);
                }
                points.extend(region.snap(&features, rng));
            }
            points
        });
        let mut plan = self.problem.plan().clone();
        (plan.acquisition.value, plan.kappa) = (Acquisition::Ucb, (OPTIMISM, OPTIMISM));
        let context = AcquisitionContext {
            models: &self.models,
            plan: &plan,
            scalarized: None,
            penalized: &[],
            progress: 0.0,
        };
        let (mut surface, mut scores) = (context.acquisition(rng), vec![0.0; points.len()]);
        surface.values(&self.encode(&points), &mut scores);
        let scales = views[0].ensemble.length_scales(self.width());
        let stop = Stop { iterations: 30, gradient: 1e-3, gain: 1e-4, first_step: 0.05 };
        let ascent = Ascent { scales: &scales, stop };
        // The best of each stretch of the list, so that far points get their turn as well as near ones.
        let stretch = points.len().div_ceil(CLIMBS).max(1);
        for first in (0..scores.len()).step_by(stretch) {
            let start = (first..scores.len().min(first + stretch))
                .max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
            points.extend(
                start.map(|start| region.ascend(&points[start], &mut surface, &ascent, rng).0),
            );
        }
        let features = self.encode(&points);
        let beliefs: Vec<Vec<Gaussian>> =
            views.iter().map(|view| view.beliefs(&features, points.len())).collect();
        let mut log_chances = vec![0.0; points.len()];
        context.chances().iter_mut().for_each(|term| term.add_values(&features, &mut log_chances));
        let prospect = |(row, features): (usize, &[f64])| Prospect {
            features: features.to_vec(),
            chance: log_chances[row].exp(),
            beliefs: beliefs.iter().map(|beliefs| beliefs[row]).collect(),
        };
        features
            .chunks(self.width())
            .enumerate()
            .map(prospect)
            .filter(|prospect| prospect.chance >= LEAST_CHANCE)
            .collect()
    }

    /// The expected gain of trying `horizon` promising points, from joint draws of the function at them.
    fn expected(
        &self,
        views: &[View],
        gauge: &Gauge,
        prospects: &[Prospect],
        horizon: usize,
        rng: &mut Rng,
    ) -> f64 {
        let promise = |prospect: &Prospect| {
            let gains = [(1.0, 0.25), (OPTIMISM, 0.02)].map(|(reach, weight)| {
                weight * gauge.gain([&self.hope(views, prospect, reach)[..]].into_iter())
            });
            prospect.chance * (gains[0] + gains[1])
        };
        let mut ranked: Vec<(f64, &Prospect)> =
            prospects.iter().map(|prospect| (promise(prospect), prospect)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut chosen: Vec<&Prospect> = Vec::new();
        for (_, prospect) in ranked {
            let is_apart = |other: &&Prospect| {
                squared_distance(&other.features, &prospect.features) > 0.05 * 0.05
            };
            if chosen.len() < horizon && chosen.iter().all(is_apart) {
                chosen.push(prospect);
            }
        }
        let factors: Vec<Vec<Vec<f64>>> =
            views.iter().map(|view| correlation_factor(view, &chosen)).collect();
        let mut total = 0.0;
        for _ in 0..DRAWS {
            let mut utilities = vec![Vec::new(); chosen.len()];
            for (j, (view, factor)) in views.iter().zip(&factors).enumerate() {
                let normals: Vec<f64> = chosen.iter().map(|_| rng.sample(StandardNormal)).collect();
                for ((utility, prospect), row) in utilities.iter_mut().zip(&chosen).zip(factor) {
                    let Gaussian { mean, sd } = prospect.beliefs[j];
                    utility.push(
                        self.problem.objectives()[j]
                            .utility(view.value(mean + sd * dot(row, &normals))),
                    );
                }
            }
            let lucky = utilities
                .iter()
                .zip(&chosen)
                .filter(|(_, prospect)| rng.random::<f64>() < prospect.chance);
            total += gauge.gain(lucky.map(|(utility, _)| &utility[..])) / DRAWS as f64;
        }
        total
    }
}

/// The rows of a Cholesky factor of the function's correlations at these points. Its k-th column is
/// how far each mean moves when the k-th point turns out one standard deviation high.
fn correlation_factor(view: &View, points: &[&Prospect]) -> Vec<Vec<f64>> {
    let mut posterior = view.fit().posterior.clone();
    let mut rows = vec![Vec::new(); points.len()];
    for (k, point) in points.iter().enumerate() {
        let means = |posterior: &crate::gp::Posterior| -> Vec<f64> {
            let mut predictor = posterior.predictor();
            points[k..].iter().map(|point| predictor.mean(&point.features)).collect()
        };
        let (before, belief) = (means(&posterior), posterior.predictor().belief(&point.features));
        posterior.condition(&point.features, Some(belief.mean + belief.sd), 0.0);
        for ((row, before), after) in rows[k..].iter_mut().zip(before).zip(means(&posterior)) {
            row.push(after - before);
        }
    }
    for row in &mut rows {
        let norm = dot(row, row).sqrt().max(f64::MIN_POSITIVE);
        row.iter_mut().for_each(|entry| *entry /= norm);
    }
    rows
}
