//! The best results, as measured.

use crate::numerics::pareto;
use crate::{History, Problem};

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
