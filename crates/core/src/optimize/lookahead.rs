//! The search under the Knowledge Gradient. In turn it finds the best point to measure given the
//! finalists, and adds as finalists the points that each likely result there would make the best.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::choices::{Choices, Taken};
use super::multi_start::MultiStart;
use crate::Rng;
use crate::acquisition::{AcquisitionContext, Sum};
use crate::gp::Gaussian;
use crate::model::Ensemble;
use crate::numerics::lbfgs::Stop;
use crate::space::{Ascent, Point, Surface, features_of};

/// The results that are imagined, in standard deviations from the expected one.
const SURPRISES: [f64; 4] = [-1.8, -0.6, 0.6, 1.8];
const REFINEMENTS: usize = 2;
/// The best mean's own point is tried once its lead over all trials is worth this many looks ahead.
const OVERDUE: f64 = 8.0;
/// How many finalists are taken for their mean, for their promise, and from around the best.
const EACH_KIND: usize = 16;
/// The least chance of being feasible at which a point could be the final choice.
const LIKELY: f64 = 0.5;
/// A peak is climbed closely, since the gain is a small difference between peaks.
const PEAK: Stop = Stop { iterations: 20, gradient: 1e-4, gain: 1e-5, first_step: 0.05 };
/// Points around the best start this many length scales away, and close in to a thirtieth of that.
const FIRST_NUDGE: f64 = 0.3;
const NUDGE_DECAY: f64 = 0.8;

pub fn maximize(
    context: &AcquisitionContext,
    choices: &Choices,
    taken: &Taken,
    rng: &mut Rng,
) -> Option<Point> {
    let mut search = MultiStart::default();
    let finalists =
        context.single().and_then(|(ensemble, _)| Finalists::new(context, ensemble, choices, rng));
    // While nothing is feasible there is no best mean to raise, and the chances lead the search.
    let Some(mut finalists) = finalists else {
        return search.maximize(context.acquisition(rng), context, choices, taken, rng);
    };
    let mut best = search.maximize(finalists.acquisition(), context, choices, taken, rng)?;
    for refinement in (0..REFINEMENTS).filter(|_| choices.listed.is_none()) {
        let features = features_of(choices.space, &best);
        for (index, z) in SURPRISES.into_iter().enumerate() {
            finalists.add_peak(refinement * SURPRISES.len() + index, &features, z, rng);
        }
        best = search.maximize(finalists.acquisition(), context, choices, taken, rng)?;
    }
    Some(finalists.overdue_leader(&best, taken).unwrap_or(best))
}

/// Legal points, likely to be feasible, among which the final choice is taken to be made.
struct Finalists<'a> {
    context: &'a AcquisitionContext<'a>,
    ensemble: &'a Ensemble,
    choices: &'a Choices<'a>,
    scales: Vec<f64>,
    points: Vec<Point>,
}

impl<'a> Finalists<'a> {
    fn new(
        context: &'a AcquisitionContext<'a>,
        ensemble: &'a Ensemble,
        choices: &'a Choices<'a>,
        rng: &mut Rng,
    ) -> Option<Self> {
        let scales = ensemble.length_scales(choices.space.columns().len());
        let mut finalists = Self { context, ensemble, choices, scales, points: Vec::new() };
        let pool = match &choices.listed {
            Some(listed) => listed.sample(rng, 4096).cloned().collect(),
            None => {
                let mut known: Vec<_> = context.models.feasible().collect();
                known.sort_by(|a, b| b.utilities[0].total_cmp(&a.utilities[0]));
                let mut pool = choices.domain.sample(rng, 8 * EACH_KIND);
                let known = known.iter().take(EACH_KIND);
                pool.extend(known.filter_map(|known| choices.domain.snap(&known.features, rng)));
                pool
            }
        };
        let pool = finalists.feasible(pool);
        let mut beliefs = vec![Gaussian::default(); pool.len()];
        ensemble.members[0]
            .posterior()
            .predictor()
            .beliefs(&finalists.rows(&pool).concat(), &mut beliefs);
        let mut ranked: Vec<(Gaussian, Point)> = beliefs.into_iter().zip(pool).collect();
        for optimism in [0.0, 2.0] {
            let bound = |belief: &Gaussian| belief.mean + optimism * belief.sd;
            ranked.sort_by(|a, b| bound(&b.0).total_cmp(&bound(&a.0)));
            finalists
                .points
                .extend(ranked.drain(..EACH_KIND.min(ranked.len())).map(|(_, point)| point));
        }
        let leader = features_of(choices.space, finalists.points.first()?);
        if choices.listed.is_none() {
            (0..ensemble.members.len())
                .for_each(|member| finalists.add_peak(member, &leader, 0.0, rng));
            finalists.surround_last(rng);
        }
        Some(finalists)
    }

    fn rows(&self, points: &[Point]) -> Vec<Vec<f64>> {
        points.iter().map(|point| features_of(self.choices.space, point)).collect()
    }

    fn heights(&self, points: &[Point], surface: &mut Sum) -> Vec<f64> {
        let mut heights = vec![0.0; points.len()];
        if !points.is_empty() {
            surface.values(&self.rows(points).concat(), &mut heights);
        }
        heights
    }

    fn feasible(&self, points: Vec<Point>) -> Vec<Point> {
        let chances = self.heights(&points, &mut Sum(self.context.chances()));
        let likely = points.into_iter().zip(chances).filter(|(_, chance)| chance.exp() >= LIKELY);
        likely.map(|(point, _)| point).collect()
    }

    fn acquisition(&self) -> Sum<'a> {
        self.context.knowledge_gradient(self.ensemble, &self.rows(&self.points))
    }

    /// Adds the peak of a member's mean after a result at `features` that is `z` above expectation.
    fn add_peak(&mut self, member: usize, features: &[f64], z: f64, rng: &mut Rng) {
        let member = &self.ensemble.members[member % self.ensemble.members.len()];
        let mut surface = self.context.mean_after(member, features, z);
        let heights = self.heights(&self.points, &mut surface);
        let start =
            (0..heights.len()).max_by(|&a, &b| heights[a].total_cmp(&heights[b])).unwrap_or(0);
        let ascent = Ascent { scales: &self.scales, stop: PEAK };
        let (peak, _) = self.choices.domain.ascend(&self.points[start], &mut surface, &ascent, rng);
        self.points.extend(self.feasible(vec![peak]));
    }

    /// The Knowledge Gradient would never try the point that it finds best, yet only a trial can be
    /// the study's answer. So this is that point, if it is far ahead or the budget is about to end.
    fn overdue_leader(&self, rival: &Point, taken: &Taken) -> Option<Point> {
        let rows = self.rows(&self.points);
        let mean = |x: &[f64]| {
            let members = &self.ensemble.members;
            let means = members.iter().map(|member| member.posterior().predictor().mean(x));
            means.sum::<f64>() / members.len() as f64
        };
        let means = rows.iter().map(|x| mean(x)).zip(&self.points);
        let (height, leader) = means.max_by(|a, b| a.0.total_cmp(&b.0))?;
        // Trials that this ask could not repeat, such as those at other `fixed` values, count too.
        let tried = self
            .context
            .models
            .feasible()
            .map(|known| &known.features)
            .chain(self.context.penalized);
        let lead = height - tried.map(|x| mean(x)).fold(f64::NEG_INFINITY, f64::max);
        let gain = self.heights(std::slice::from_ref(rival), &mut self.acquisition())[0].exp();
        let is_due = lead > if self.context.progress < 1.0 { OVERDUE * gain } else { 0.0 };
        (is_due && self.choices.is_free(leader, taken)).then(|| leader.clone())
    }

    /// Under noise, most of what a result does is to nudge the peak.
    fn surround_last(&mut self, rng: &mut Rng) {
        let space = self.choices.space;
        let Some(peak) = self.points.last().map(|peak| features_of(space, peak)) else { return };
        let around = |index: usize| {
            let size = FIRST_NUDGE * NUDGE_DECAY.powi(index as i32) / (peak.len() as f64).sqrt();
            let mut moved = peak.clone();
            for k in (0..peak.len()).filter(|&k| !space.columns()[k].categorical) {
                moved[k] += size * self.scales[k] * rng.sample::<f64, _>(StandardNormal);
            }
            self.choices.domain.snap(&moved, rng)
        };
        let around = (0..EACH_KIND).filter_map(around).collect();
        self.points.extend(self.feasible(around));
    }
}
