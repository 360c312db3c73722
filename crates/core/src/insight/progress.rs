//! What the results themselves show: the gain so far, the latest gain, and how far they differ.

use super::Insight;
use crate::numerics::{pareto, quantile, sorted};
use crate::study::reference;

/// The share of the gain so far that is still worth going on for, unless the caller says otherwise.
const WORTHWHILE_SHARE: f64 = 0.01;
/// A lucky initial design leaves no gain to take a share of. Then this share of the best result's
/// lead over a typical initial one stands in.
const LEAD_SHARE: f64 = 0.01;
/// A gain of less than this many standard deviations of the noise takes dozens of repeats to show.
const NOISE_SHARE: f64 = 0.5;
/// The latest results are the later half: where regret falls as 1/n, what is left is what that half gained.
/// Of more than twice this many they are this many, or a quarter, since an import can make a study old at once.
const MOST_LATEST: usize = 100;

/// The legal, feasible results of a study that has some.
pub struct Progress<'a> {
    insight: &'a Insight<'a>,
    /// Oldest first.
    utilities: Vec<Vec<f64>>,
    /// How many of them the initial design gave.
    initial: usize,
    front: Vec<Vec<f64>>,
}

impl Insight<'_> {
    pub(super) fn progress(&self) -> Option<Progress<'_>> {
        let legal = self.history.finished().values().filter(|entry| entry.is_legal);
        let scored: Vec<Option<Vec<f64>>> =
            legal.map(|entry| entry.utilities(self.problem)).collect();
        let designed = scored.iter().take(self.problem.plan().initial_trials.value);
        let (initial, front) = (designed.flatten().count().max(1), self.front());
        let utilities = scored.into_iter().flatten().collect();
        (!front.is_empty()).then_some(Progress { insight: self, utilities, initial, front })
    }

    /// The utilities of the best result, or of the Pareto set.
    fn front(&self) -> Vec<Vec<f64>> {
        self.history.leaders(self.problem).into_iter().map(|(_, utilities)| utilities).collect()
    }

    /// With several objectives: the reference of the hypervolume that `best` reports, or where that
    /// encloses nothing yet, one below all results.
    pub(super) fn reference(&self) -> Vec<f64> {
        let objectives = Vec::from_iter(0..self.problem.objectives().len());
        let mut points = self.front();
        if points.iter().all(|point| *point == points[0]) && self.models.objectives() == objectives
        {
            points = self.models.legal().map(|known| known.utilities.clone()).collect();
        }
        reference(self.problem, &objectives, &points)
    }
}

impl Progress<'_> {
    pub fn so_far(&self) -> f64 {
        self.gain_since(self.initial)
    }

    /// What the latest results have added.
    pub fn lately(&self) -> f64 {
        let count = self.utilities.len();
        self.gain_since(count - (count / 2).min(MOST_LATEST.max(count / 4)))
    }

    fn has_one_objective(&self) -> bool {
        self.front[0].len() == 1
    }

    /// What the results after the first `count` have added.
    fn gain_since(&self, count: usize) -> f64 {
        let before = pareto::front_points(&self.utilities[..count.max(1)]);
        let gain = if self.has_one_objective() {
            self.front[0][0] - before[0][0]
        } else {
            let reference = self.insight.reference();
            pareto::hypervolume(&self.front, &reference) - pareto::hypervolume(&before, &reference)
        };
        if gain > 0.0 { gain.min(f64::MAX) } else { 0.0 }
    }

    pub fn default_min_gain(&self) -> f64 {
        let insight = self.insight;
        let Some(view) = insight.view(0).filter(|_| self.has_one_objective()) else {
            return WORTHWHILE_SHARE * self.so_far();
        };
        let initial = sorted(self.utilities[..self.initial].iter().map(|utility| utility[0]));
        let lead = self.front[0][0] - quantile(&initial, 0.5);
        let best = insight.history.best_first().next().and_then(|id| insight.measured(id, 0));
        let noise = best.map_or(0.0, |best| view.noise.sqrt() * view.stretch(best));
        let worthwhile = WORTHWHILE_SHARE * self.so_far().max(LEAD_SHARE * lead);
        worthwhile.max(NOISE_SHARE * noise).min(f64::MAX)
    }

    /// The size of a gain that would be no great surprise: as much again as the results differ, or
    /// as the front encloses.
    pub fn scale(&self) -> f64 {
        if !self.has_one_objective() {
            let enclosed = pareto::hypervolume(&self.front, &self.insight.reference());
            if enclosed > 0.0 {
                return enclosed.min(f64::MAX);
            }
        }
        (0..self.front[0].len()).map(|j| self.range(j)).product::<f64>().min(f64::MAX)
    }

    fn range(&self, objective: usize) -> f64 {
        let insight = self.insight;
        let utility =
            |(_, value): (u64, f64)| insight.problem.objectives()[objective].utility(value);
        let legal = insight.results(objective).filter(|(id, _)| insight.is_legal(*id));
        let mut utilities = sorted(legal.map(utility));
        // A few legal results can agree by luck.
        if utilities.len() < insight.fewest_spots() || utilities.first() == utilities.last() {
            utilities = sorted(insight.results(objective).map(utility));
        }
        utilities.last().map_or(0.0, |last| last - utilities[0])
    }
}
