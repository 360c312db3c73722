//! Sets aside the objective values of trials that break a limit, where those values mean nothing.
//!
//! Mostly an infeasible trial measures the same function, and helps. But a beam that misses the
//! screen has a width of 0, and a model that learns that is lost on the real widths too. So the
//! results decide: do those values follow the settings, and are the others predicted better without them?

use super::map::MapFitter;
use super::training::{Measurement, Results};
use super::{Ensemble, FitState, outliers};
use crate::gp::FittedGp;
use crate::numerics::mean;
use crate::study::Limit;

/// Fewer results than this, on either side of a limit, settle nothing.
const FEWEST: usize = 3;
/// Values that the model predicts to within this share of their own spread follow the settings.
const PREDICTABLE: f64 = 0.5;
/// The log odds against the values being meaningless.
const ODDS: f64 = 2.0;

/// The trials that a model is fitted to, and the model.
type Learned = (Vec<u64>, Ensemble);

/// As [`outliers::learn`]. `state.outliers` also has the trials that are set aside here.
pub fn learn(
    fitter: &MapFitter,
    limits: &[Limit],
    results: &Results,
    state: &mut FitState,
) -> Option<Learned> {
    let mut rival = state.feasible_only.take();
    if let Some(rival) = rival.as_ref().filter(|_| state.omits_infeasible) {
        state.outliers.clone_from(&rival.outliers);
    }
    state.omits_infeasible = false;
    let all = outliers::learn(fitter, results, state)?;
    let errors =
        limits.iter().filter_map(|limit| Some((relative_error(&all, results, limit)?, limit)));
    let worst = errors.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(error, _)| *error > PREDICTABLE);
    let better = worst.and_then(|(_, limit)| {
        let (kept, rival) =
            (results.only(|result| !breaks(result, limit)), rival.get_or_insert_default());
        let learned = outliers::learn(fitter, &kept, rival)?;
        (learned.0.len() >= FEWEST && advantage(&learned, &all) > ODDS).then(|| {
            let is_left_out = |id: &u64| learned.0.binary_search(id).is_err();
            state.outliers = results.ids().filter(is_left_out).collect();
            state.omits_infeasible = true;
            learned
        })
    });
    state.feasible_only = rival;
    let Some((ids, mut ensemble)) = better else { return Some(all) };
    ensemble.with_infeasible = Some(all.into());
    Some((ids, ensemble))
}

pub fn breaks(result: &Measurement, limit: &Limit) -> bool {
    let value = result.metrics[limit.metric];
    !value.is_nan() && !limit.holds(value)
}

/// How badly the model predicts each result beyond the limit from the others, against their own mean.
fn relative_error((ids, ensemble): &Learned, results: &Results, limit: &Limit) -> Option<f64> {
    let fit = &ensemble.members[0].fit;
    let is_beyond =
        |row: &usize| results.find(ids[*row]).is_some_and(|result| breaks(result, limit));
    let rows: Vec<usize> = (0..ids.len()).filter(is_beyond).collect();
    if rows.len() < FEWEST || ids.len() - rows.len() < FEWEST {
        return None;
    }
    let centre = mean(&rows.iter().map(|&row| fit.values[row]).collect::<Vec<_>>());
    let spread: f64 = rows.iter().map(|&row| (fit.values[row] - centre).powi(2)).sum();
    let error: f64 = rows.iter().map(|&row| fit.posterior.leave_one_out(row).mean.powi(2)).sum();
    Some((error / spread.max(f64::MIN_POSITIVE)).sqrt())
}

/// How much more probable one model makes the results that both have, each predicted from the others.
fn advantage((ids, ensemble): &Learned, (other_ids, other): &Learned) -> f64 {
    let gains = ids.iter().enumerate().filter_map(|(row, id)| {
        let other_row = other_ids.binary_search(id).ok()?;
        Some(
            log_density(&ensemble.members[0].fit, row)
                - log_density(&other.members[0].fit, other_row),
        )
    });
    gains.sum()
}

/// In the metric's own units, up to a constant. Student's t with three degrees of freedom, so that
/// no single miss decides.
fn log_density(fit: &FittedGp, row: usize) -> f64 {
    let miss = fit.posterior.leave_one_out(row);
    let stretch = fit.warp.stretch(fit.warp.inverse(fit.values[row]));
    -(miss.sd * stretch).ln() - 2.0 * ((miss.mean / miss.sd).powi(2) / 3.0).ln_1p()
}
