//! The best results: as measured, and as the model trusts them.

use crate::math::pareto;
use crate::surrogate::{Outlook, Prediction};
use crate::{History, Problem};

const RECOMMENDED: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Best {
    /// The best legal, feasible, completed trial, or the Pareto set.
    pub ids: Vec<u64>,
    /// With several objectives: the volume that the set dominates above [`reference`].
    pub hypervolume: Option<f64>,
}

pub fn best(problem: &Problem, history: &History) -> Best {
    let (ids, front): (Vec<u64>, Vec<Vec<f64>>) = history.leaders(problem).into_iter().unzip();
    let objectives: Vec<usize> = (0..problem.objectives().len()).collect();
    let hypervolume = (objectives.len() > 1).then(|| match front.is_empty() {
        true => 0.0,
        false => {
            pareto::hypervolume(&front, &reference(problem, &objectives, &front)).min(f64::MAX)
        }
    });
    Best { ids, hypervolume }
}

/// The utilities below which nothing is of interest: the thresholds, or else the front's worst
/// values less a tenth of its extent.
pub(crate) fn reference(problem: &Problem, objectives: &[usize], front: &[Vec<f64>]) -> Vec<f64> {
    let level = |(j, &index): (usize, &usize)| {
        let objective = &problem.objectives()[index];
        objective.threshold.map(|threshold| objective.utility(threshold)).unwrap_or_else(|| {
            let (worst, best) =
                front.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), point| {
                    (low.min(point[j]), high.max(point[j]))
                });
            worst - 0.1 * (best - worst)
        })
    };
    objectives.iter().enumerate().map(level).collect()
}

/// The legal, feasible, completed trials whose predictions are best, the best first, or the Pareto set
/// of the predictions. Predictions pool neighbours and repeats, so one lucky result does not win.
pub(crate) fn recommend(
    outlook: &Outlook,
    history: &History,
) -> Vec<(u64, Vec<Option<Prediction>>)> {
    let problem = outlook.problem;
    if outlook.objectives.is_empty() {
        return best(problem, history).ids.into_iter().map(|id| (id, Vec::new())).collect();
    }
    let mut seen = std::collections::HashSet::new();
    let mut standings: Vec<_> = (outlook.standings.iter())
        .filter_map(|standing| Some((standing.id?, standing)))
        .filter(|(id, _)| {
            let entry = &history.finished()[id];
            entry.utilities(problem).is_some()
                && !outlook.strays.iter().any(|strays| strays.contains(id))
                && seen.insert(&entry.point)
        })
        .collect();
    // A limit, too, can be met by luck.
    let is_credible = |features: &[f64]| {
        let predictions = outlook.predict(features);
        problem.limits().iter().all(|limit| {
            predictions[limit.metric].as_ref().is_none_or(|Prediction { mean, sd }| {
                (mean - mean.clamp(limit.low, limit.high)).abs() <= 2.0 * sd
            })
        })
    };
    if !problem.limits().is_empty()
        && standings.iter().any(|(_, standing)| is_credible(&standing.features))
    {
        standings.retain(|(_, standing)| is_credible(&standing.features));
    }
    if problem.objectives().len() == 1 {
        standings.sort_by(|a, b| b.1.utilities[0].total_cmp(&a.1.utilities[0]));
        standings.truncate(RECOMMENDED);
    } else {
        let utilities: Vec<Vec<f64>> =
            standings.iter().map(|(_, standing)| standing.utilities.clone()).collect();
        standings = pareto::front(&utilities).into_iter().map(|i| standings[i]).collect();
    }
    standings.into_iter().map(|(id, standing)| (id, outlook.predict(&standing.features))).collect()
}
