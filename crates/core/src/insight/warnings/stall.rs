//! Signs that the search is held in one place: by its own greed, or by a bound.

use super::{Case, ModelWarning, WarningCode};
use crate::insight::{HeldOut, Insight};
use crate::numerics::sorted;
use crate::space::{Edge, is_within};
use crate::strategy::Acquisition;

/// The latest results that are checked for sitting in one spot.
const RECENT: usize = 8;
/// Fewer results before them give no level to have gained on.
const FEWEST_EARLIER: usize = 3;
/// Within this share of each range, a trial is no new attempt; within the second, no new place.
const SAME_ATTEMPT: f64 = 0.02;
const SAME_PLACE: f64 = 0.05;
/// A gain counts beyond this many standard deviations of the noise, and a share of the results'
/// spread if it was made, or of their range if it is only hoped for.
const NOISE_MARGIN: f64 = 3.0;
const SLIGHT_GAIN: f64 = 0.05;
const SLIGHT_HOPE: f64 = 0.03;
/// Under a greedy acquisition, an uncertainty of this share of the results' spread is worth exploring.
const UNSURE: f64 = 0.3;
/// A search has looked around after this many places, and one on each side for each parameter.
const FEWEST_PLACES: usize = 5;
/// Among more parameters, only some can matter.
const MOST_PARAMETERS: usize = 30;

/// The slope at a bound is trusted after this many results and some for each parameter, and at this R².
const SETTLED_RESULTS: usize = 8;
const SETTLED_RESULTS_PER_PARAMETER: usize = 3;
const MOST_SETTLED_RESULTS: usize = 60;
const SETTLED_R2: f64 = 0.5;
/// A parameter matters with this share of an average one's importance.
const LEAST_IMPORTANCE: f64 = 0.1;
/// The slope is taken over this last share of the range.
const APPROACH: f64 = 0.06;
/// The last third of the approach has a third of the rise on a slope, and a ninth if a peak lies just at the bound.
const STEEP: f64 = 0.14;
/// The rise must exceed these shares of one parameter's part of the results' spread, and of the noise.
const LEAST_RISE: f64 = 0.01;
const RISE_OVER_NOISE: f64 = 0.3;

impl Case<'_> {
    /// The latest results share one spot and gain nothing, while much of the space is unknown.
    pub fn greed(&self) -> Option<ModelWarning> {
        let (insight, all) = (self.insight, self.report.leave_one_out.points.iter());
        let points: &[HeldOut] =
            &all.filter(|point| insight.is_legal(point.trial)).cloned().collect::<Vec<_>>();
        let (earlier, recent) = points.split_at_checked(points.len().checked_sub(RECENT)?)?;
        let spot = insight.encode([insight.point(recent[RECENT - 1].trial)]);
        let is_near = |point: &&HeldOut| {
            is_within(&insight.encode([insight.point(point.trial)]), &spot, SAME_ATTEMPT)
        };
        let near = recent.iter().filter(is_near).count();
        if near < RECENT - 1 || earlier.len() < FEWEST_EARLIER {
            return None;
        }
        let best = |points: &[HeldOut]| {
            let utilities =
                points.iter().map(|point| insight.problem.objectives()[0].utility(point.measured));
            utilities.fold(f64::NEG_INFINITY, f64::max)
        };
        let luck = NOISE_MARGIN * self.report.hyperparameters.noise_sd;
        let is_stalled = best(recent) - best(earlier) < SLIGHT_GAIN * self.spread() + luck;
        let message = format!(
            "{near} of the last {RECENT} trials lie in one spot and gained next to nothing in `{}`, while much of the space is unexplored.",
            self.name()
        );
        let cure = "Explore more: leave `acquisition` to `auto`, or raise `xi` or `kappa`. A few trials with the acquisition `variance` do the same.";
        let spots = insight.distinct_spots(points);
        // A search that has converged stays in one spot too, and rightly.
        let has_room = || {
            let values = sorted(points.iter().map(|point| point.measured));
            let least = SLIGHT_HOPE * (values[values.len() - 1] - values[0]) + luck;
            insight.remaining(0).is_some_and(|remaining| remaining.at_most > least)
        };
        let plan = insight.problem.plan();
        let is_greedy = plan.acquisition.value == Acquisition::Pi
            || (plan.acquisition.value == Acquisition::Ucb && plan.kappa.0.min(plan.kappa.1) < 1.0);
        let is_unexplored = || {
            spots < insight.fewest_spots() || (is_greedy && self.ignorance > UNSURE) || has_room()
        };
        (is_stalled && 2 * spots < points.len() && is_unexplored())
            .then(|| self.warning(WarningCode::GreedyResampling, message, cure))
    }

    /// Bounds that the best trial sits at, and towards which the model still rises.
    pub fn pressed_bounds(&self) -> Vec<ModelWarning> {
        let (insight, space) = (self.insight, self.insight.problem.space());
        let needed = SETTLED_RESULTS + SETTLED_RESULTS_PER_PARAMETER * space.len();
        let is_settled = self.count() >= needed.min(MOST_SETTLED_RESULTS)
            && self.report.leave_one_out.r2 > SETTLED_R2;
        let best =
            insight.models.contenders().max_by(|a, b| a.utilities[0].total_cmp(&b.utilities[0]));
        let Some((best, id)) = best.filter(|_| is_settled).and_then(|best| Some((best, best.id?)))
        else {
            return Vec::new();
        };
        let pressed = |(index, column): (usize, &crate::Column)| {
            let parameter = column.parameter;
            let matters = self.report.importance[parameter] > LEAST_IMPORTANCE / space.len() as f64;
            let is_active = !insight.point(id).values()[parameter].is_nan();
            (matters
                && is_active
                && space.is_numeric(parameter)
                && !column.periodic
                && column.levels.is_none_or(|levels| levels > 2))
            .then_some(())?;
            // Results from elsewhere seldom lie exactly on a bound.
            let near = [(0.0, Edge::Lower), (1.0, Edge::Upper)].into_iter().find(|(end, _)| {
                (best.features[index] - end).abs() < SAME_PLACE
                    && insight.point(id).values()[parameter] != 0.0
            });
            let (end, edge) = space
                .edge(insight.point(id), parameter)
                .map(|edge| (best.features[index], edge))
                .or(near)?;
            let latest = self.view.trials.iter().rev().take(RECENT);
            let is_crowded = latest
                .filter(|&&id| space.edge(insight.point(id), parameter) == Some(edge))
                .count()
                >= RECENT - 2;
            // Of near ties on the bound, name the one that `best` does.
            let measured_best = insight.history.best_first().next();
            let id = measured_best
                .filter(|&id| space.edge(insight.point(id), parameter) == Some(edge))
                .unwrap_or(id);
            self.rises_outwards(&best.features, index, end, edge, is_crowded)
                .then(|| self.bound_warning(parameter, id, edge))
        };
        space.columns().iter().enumerate().filter_map(pressed).collect()
    }

    /// Where the latest trials crowd onto the bound, they show as much as the model's slope could.
    fn rises_outwards(
        &self,
        features: &[f64],
        column: usize,
        end: f64,
        edge: Edge,
        is_crowded: bool,
    ) -> bool {
        let outwards = if edge == Edge::Upper { 1.0 } else { -1.0 };
        let utility = |offset: f64| {
            let mut moved = features.to_vec();
            moved[column] = end + outwards * offset;
            self.insight.problem.objectives()[0]
                .utility(self.view.value(self.view.beliefs(&moved, 1)[0].mean))
        };
        let [inside, beside, at] = [-APPROACH, -APPROACH / 3.0, 0.0].map(utility);
        let least = LEAST_RISE * self.spread() / (self.insight.problem.space().len() as f64).sqrt();
        let is_steep = at - beside > STEEP * (at - inside);
        at - inside > least.max(RISE_OVER_NOISE * self.report.hyperparameters.noise_sd) && is_steep
            || is_crowded && at > inside
    }

    fn bound_warning(&self, parameter: usize, id: u64, edge: Edge) -> ModelWarning {
        let (name, side) =
            (self.parameter(parameter), if edge == Edge::Upper { "upper" } else { "lower" });
        let message = format!(
            "The best trial, {id}, is at the {side} bound of `{name}`, and the model expects `{}` to improve beyond it.",
            self.name()
        );
        let cure =
            "Widen that bound if the experiment allows it. Editing the study keeps every trial.";
        ModelWarning {
            parameter: Some(name),
            trial: Some(id),
            ..self.warning(WarningCode::OptimumAtBound, message, cure)
        }
    }
}

impl Insight<'_> {
    /// A search that has visited fewer places than this has not looked around.
    pub(in crate::insight) fn fewest_spots(&self) -> usize {
        FEWEST_PLACES + 2 * self.problem.space().len().min(MOST_PARAMETERS)
    }

    /// How many results are left when each that lies right beside an earlier one is dropped.
    pub(in crate::insight) fn distinct_spots(&self, points: &[HeldOut]) -> usize {
        let mut spots: Vec<Vec<f64>> = Vec::new();
        for features in points.iter().map(|point| self.encode([self.point(point.trial)])) {
            if !spots.iter().any(|spot| is_within(spot, &features, SAME_PLACE)) {
                spots.push(features);
            }
        }
        spots.len()
    }
}
