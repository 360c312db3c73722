//! What is left to gain: the model's expectation, and an optimistic bound (after Makarova et al., 2022).

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::{Insight, View};
use crate::acquisition::AcquisitionContext;
use crate::gp::Gaussian;
use crate::numerics::dot;
use crate::numerics::pareto::{self, Rays};
use crate::optimize::{Choices, MultiStart, Taken};
use crate::space::{Point, Region, squared_distance};
use crate::strategy::Acquisition;
use crate::{Ask, Rng};

/// How many standard deviations above its mean the function may plausibly lie.
const OPTIMISM: f64 = 2.5;
/// A point that is less likely than this to be feasible and to succeed promises nothing.
const LEAST_CHANCE: f64 = 0.1;
/// The points that are weighed: from all over the space, and from among the best results.
const SAMPLES: usize = 512;
const BLENDS: usize = 256;
/// With one objective, this many results count as the best.
const LEADERS: usize = 8;
/// A blend is moved by between these shares of each range, since a gain may lie at any distance.
const JITTER: (f64, f64) = (0.002, 0.3);
/// Two trials that are nearer than this gain little more than one.
const APART: f64 = 0.05;
/// Standard deviations and their weights: a rough quadrature of the expected improvement, to rank points by.
const QUADRATURE: [(f64, f64); 2] = [(1.0, 0.25), (OPTIMISM, 0.02)];
/// Each leaves an error of a few per cent.
const DRAWS: usize = 256;
const DIRECTIONS: usize = 512;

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
        let reference = if views.len() == 1 { front[0].clone() } else { self.reference() };
        let rays = Rays::new(reference, &extents, DIRECTIONS, &mut rng).with_front(&front);
        let prospects = self.prospects(&views, &mut rng);
        let at_most =
            rays.gain(prospects.iter().map(|prospect| self.hope(&views, prospect, OPTIMISM)));
        let expected = self.expected(&views, &rays, &prospects, horizon, &mut rng);
        Some(Remaining { expected, at_most: at_most.max(expected) })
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

    /// Points between two of the best results, and around them: where a front has its gaps.
    fn blends(&self, region: &Region, rng: &mut Rng) -> Vec<Point> {
        let leaders: Vec<u64> = match self.problem.objectives().len() {
            1 => self.history.best_first().take(LEADERS).collect(),
            _ => self.history.leaders(self.problem).into_iter().map(|(id, _)| id).collect(),
        };
        let blend = |_| {
            let mut features = self.encode([self.point(*leaders.choose(rng)?)]);
            let towards = self.encode([self.point(*leaders.choose(rng)?)]);
            let share: f64 = rng.random();
            let size = JITTER.1 * (JITTER.0 / JITTER.1).powf(rng.random());
            let columns = features.iter_mut().zip(towards).zip(self.problem.space().columns());
            for ((feature, towards), _) in columns.filter(|(_, column)| !column.categorical) {
                *feature +=
                    share * (towards - *feature) + size * rng.sample::<f64, _>(StandardNormal);
            }
            region.snap(&features, rng)
        };
        (0..BLENDS).filter_map(blend).collect()
    }

    /// Points from all over the space and from among the best results, and the peak of the bound.
    fn prospects(&self, views: &[View], rng: &mut Rng) -> Vec<Prospect> {
        let Some(region) = self.region() else { return Vec::new() };
        let mut plan = self.problem.plan().clone();
        (plan.acquisition.value, plan.kappa) = (Acquisition::Ucb, (OPTIMISM, OPTIMISM));
        // Weights say where to look first. They are no evidence of what is there.
        plan.weights.value.clear();
        let context = AcquisitionContext {
            models: &self.models,
            plan: &plan,
            scalarized: None,
            penalized: &[],
            progress: 0.0,
        };
        let points = region.enumerate(SAMPLES + BLENDS).unwrap_or_else(|| {
            let choices = Choices::new(self.problem, &region, &Ask::default());
            let taken = Taken { history: self.history, planned: Default::default() };
            let bound = context.acquisition(rng);
            let peak = MultiStart::default().maximize(bound, &context, &choices, &taken, rng);
            let samples = region.sample(rng, SAMPLES);
            samples.into_iter().chain(self.blends(&region, rng)).chain(peak).collect()
        });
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
        rays: &Rays,
        prospects: &[Prospect],
        horizon: usize,
        rng: &mut Rng,
    ) -> f64 {
        let promise = |prospect: &Prospect| {
            let gain = |(reach, weight): (f64, f64)| {
                weight * rays.gain([self.hope(views, prospect, reach)])
            };
            prospect.chance * QUADRATURE.map(gain).iter().sum::<f64>()
        };
        let mut ranked: Vec<(f64, &Prospect)> =
            prospects.iter().map(|prospect| (promise(prospect), prospect)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut chosen: Vec<&Prospect> = Vec::new();
        for (_, prospect) in ranked {
            let is_apart = |other: &&Prospect| {
                squared_distance(&other.features, &prospect.features) > APART * APART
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
            total += rays.gain(lucky.map(|(utility, _)| utility)) / DRAWS as f64;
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
