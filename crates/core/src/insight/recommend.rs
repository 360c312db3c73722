//! The results that the models trust most.

use crate::model::FantasyModels;
use crate::numerics::pareto;
use crate::{History, Prediction, best};

const RECOMMENDED: usize = 3;

/// The legal, feasible, completed trials whose predictions are best, the best first, or the Pareto set
/// of the predictions. Predictions pool neighbours and repeats, so one lucky result does not win.
pub(super) fn recommend(models: &FantasyModels, history: &History) -> Vec<u64> {
    let problem = models.problem;
    if models.objectives().is_empty() {
        return best(problem, history).ids;
    }
    let mut seen = std::collections::HashSet::new();
    let mut baseline: Vec<_> = (models.baseline.iter())
        .filter_map(|known| Some((known.id?, known)))
        .filter(|(id, _)| {
            let entry = &history.finished()[id];
            entry.utilities(problem).is_some()
                && !models.fitted.outliers.iter().any(|outliers| outliers.contains(id))
                && seen.insert(&entry.point)
        })
        .collect();
    // A limit, too, can be met by luck.
    let is_credible = |features: &[f64]| {
        let predictions = models.predict(features);
        problem.limits().iter().all(|limit| {
            predictions[limit.metric].as_ref().is_none_or(|Prediction { mean, sd }| {
                (mean - mean.clamp(limit.low, limit.high)).abs() <= 2.0 * sd
            })
        })
    };
    if !problem.limits().is_empty()
        && baseline.iter().any(|(_, known)| is_credible(&known.features))
    {
        baseline.retain(|(_, known)| is_credible(&known.features));
    }
    if problem.objectives().len() == 1 {
        baseline.sort_by(|a, b| b.1.utilities[0].total_cmp(&a.1.utilities[0]));
        baseline.truncate(RECOMMENDED);
    } else {
        let utilities: Vec<Vec<f64>> =
            baseline.iter().map(|(_, known)| known.utilities.clone()).collect();
        baseline = pareto::front(&utilities).into_iter().map(|i| baseline[i]).collect();
    }
    baseline.into_iter().map(|(id, _)| id).collect()
}
