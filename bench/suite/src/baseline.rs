//! Random search on a task: the scale against which regret is read.

use serde::Deserialize;

use crate::draw::{Draw, mean, median};
use crate::task::Task;

const RUNS: usize = 15;

#[derive(Clone, Copy, Deserialize)]
pub struct Baseline {
    /// The regret of having no feasible result, and the most that is ever counted.
    ceiling: f64,
    /// Added to every regret before a ratio is taken, so that a needless digit wins nothing.
    pub floor: f64,
    /// Random search's final regret plus the floor, as a geometric mean.
    pub random: f64,
}

impl Baseline {
    pub fn new(task: &Task, draw: &mut Draw) -> Self {
        let mut run =
            || (0..task.budget).map(|_| (task.evaluate)(&task.sample(draw))).collect::<Vec<_>>();
        let runs: Vec<_> = (0..RUNS).map(|_| run()).collect();
        let singles = runs.iter().flat_map(|run| run.chunks(1)).map(|result| task.score(result));
        let worst =
            task.worst.or_else(|| singles.filter(|score| score.is_finite()).reduce(f64::max));
        let ceiling = worst.expect("a task on which random search finds nothing states `worst`")
            - task.optimum;
        let finals: Vec<f64> =
            runs.iter().map(|run| (task.score(run) - task.optimum).clamp(0.0, ceiling)).collect();
        // Where random search mostly ends at the optimum, its median gives no scale.
        let typical =
            Some(median(finals.clone())).filter(|&regret| regret > 0.0).unwrap_or(ceiling);
        let floor = task.tolerance.unwrap_or(1e-3 * typical);
        let logs: Vec<f64> = finals.iter().map(|regret| (regret + floor).ln()).collect();
        Self { ceiling, floor, random: mean(&logs).exp() }
    }

    pub fn regret(&self, task: &Task, results: &[Vec<f64>]) -> f64 {
        (task.score(results) - task.optimum).clamp(0.0, self.ceiling)
    }
}
