//! Signs that following the models is teaching nothing.

use crate::model::{Ensemble, FantasyModels};
use crate::numerics::{quantile, sorted};

/// So many results show what is easy to get, and fewer say nothing of a stall.
const EARLY: usize = 10;
/// A share of the gain since those results that is not worth having. The spread of all results
/// would be no measure: a few dreadful ones can set it.
const NEGLIGIBLE: f64 = 1e-3;
/// If several of them were at the peak, that gain counts as this share of the gain since their median.
const LEAST_GAIN: f64 = 0.01;
/// However many parameters there are, so many trials at the top settle it.
const LARGEST_CROWD: usize = 24;
/// So many equal results at the top are a plateau.
const TIES: usize = 3;
/// A model that explains less of the variance than this, of results that it has not seen, has found nothing.
const LEAST_EXPLAINED: f64 = 0.1;
/// More is asked of a constrained metric, whose model can rule places out altogether. Hyperparameters
/// that are fitted to noise may explain this much.
const LEAST_EXPLAINED_OF_A_LIMIT: f64 = 0.3;
/// That is judged by at most this many results.
const MOST_JUDGED: usize = 160;
/// A result this many interquartile ranges above the median is no noise: 4 standard deviations.
const STANDS_OUT: f64 = 3.0;

#[derive(Clone, Copy)]
pub enum Stall {
    /// What is sought has been constant or pure noise: each objective, or a limit that nothing meets.
    Flat,
    /// So have some objectives, but not all.
    PartlyFlat,
    /// More trials than there are parameters lie within a hair of the best, or a few tie for it.
    Settled,
}

impl Stall {
    pub fn of(models: &FantasyModels) -> Option<Self> {
        let problem = models.problem;
        if models.feasible().next().is_none() {
            let mut limited =
                problem.limits().iter().flat_map(|limit| &models.metrics[limit.metric]);
            return limited.any(|ensemble| is_noisy_limit(models, ensemble)).then_some(Self::Flat);
        }
        let objectives = &models.metrics[..problem.objectives().len()];
        let is_flat = |model: &&Option<Ensemble>| {
            model.as_ref().is_none_or(|ensemble| is_noise(models, ensemble, LEAST_EXPLAINED))
        };
        let is_narrowed = models.is_confined() && !models.has_illegal_leader();
        match objectives.iter().filter(is_flat).count() {
            0 if objectives.len() > 1 || is_narrowed => None,
            0 => (is_tied(models) || is_crowded(models)).then_some(Self::Settled),
            flat if flat == objectives.len() => Some(Self::Flat),
            _ => Some(Self::PartlyFlat),
        }
    }
}

pub fn is_noisy_limit(models: &FantasyModels, ensemble: &Ensemble) -> bool {
    is_noise(models, ensemble, LEAST_EXPLAINED_OF_A_LIMIT)
}

/// Whether the model predicts each result from the others hardly better than their mean does.
fn is_noise(models: &FantasyModels, ensemble: &Ensemble, least_explained: f64) -> bool {
    let fit = &ensemble.members[0].fit;
    let count = fit.values.len();
    if count < EARLY + models.problem.space().len() {
        return false;
    }
    let rows = (0..count).step_by(count.div_ceil(MOST_JUDGED));
    let (error, variance) = rows.fold((0.0, 0.0), |(error, variance), row| {
        (error + fit.posterior.leave_one_out(row).mean.powi(2), variance + fit.values[row].powi(2))
    });
    // No model foresees a first find, which is the very thing to follow up.
    let values = sorted(fit.values.iter().copied());
    let [low, median, high] = [0.25, 0.5, 0.75].map(|share| quantile(&values, share));
    error > (1.0 - least_explained) * variance
        && values[count - 1] - median <= STANDS_OUT * (high - low)
}

fn is_tied(models: &FantasyModels) -> bool {
    let results = models.measured().filter(|(known, _)| known.is_legal);
    let utilities = results.filter_map(|(_, values)| models.problem.feasible_utilities(values));
    let utilities = sorted(utilities.map(|utilities| -utilities[0]));
    utilities.len() >= EARLY && utilities[0] == utilities[TIES - 1]
}

fn is_crowded(models: &FantasyModels) -> bool {
    // Points that were moved into reach set the level, but nothing was tried there.
    let tried = sorted(models.contenders().map(|known| -known.utilities[0]));
    let crowd = (models.problem.space().len() + 2).min(LARGEST_CROWD);
    let (Some(best), Some(last), Some(hair)) =
        (models.incumbent(), tried.get(crowd - 1), hair(models))
    else {
        return false;
    };
    (best.utilities[0] + last).abs() < hair
}

/// The difference from the best that is not worth having.
pub fn hair(models: &FantasyModels) -> Option<f64> {
    // From the whole history, since the models of a large study hold few of its first trials.
    let results =
        models.history.finished().values().filter_map(|entry| entry.utilities(models.problem));
    let early = sorted(results.take(EARLY).map(|utilities| utilities[0]));
    // The best of them may be the peak already.
    let runner_up = early.get(EARLY - 2).filter(|_| early.len() == EARLY)?;
    let gain_since = |start: f64| Some((models.incumbent()?.utilities[0] - start).abs());
    Some(NEGLIGIBLE * gain_since(*runner_up)?.max(LEAST_GAIN * gain_since(early[EARLY / 2 - 1])?))
}
