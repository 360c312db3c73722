//! Sets aside results that the others contradict: an experiment that went wrong unnoticed, or a slip.
//!
//! A GP would explain one such result with much noise or short length scales, and so lose the detail
//! in all the rest. Here a result is either the function's or an outlier that could have any value in the
//! range, and whichever account of the results is more probable is kept. No result is lost by it: a
//! outlier is judged again in every round.

use super::map::MapFitter;
use super::training::{Results, Sample};
use super::warm_start::unpack;
use super::{Ensemble, FitState};
use crate::gp::FittedGp;
use crate::numerics::normal::LN_SQRT_2PI;
use crate::space::squared_distance;

/// The log odds against a result being an outlier.
const ODDS: f64 = 8.0;
/// Standard deviations from its prediction at which a result is worth a second fit.
const SURPRISING: f64 = 2.3;
/// How much more than was estimated that fit may gain among few results, since the length scales can relax too.
const LEEWAY: f64 = 9.0;
const FEWEST_RESULTS: usize = 10;
/// At most one result in this many is an outlier.
const RARITY: usize = 7;
/// A surprisingly good result may be a discovery. It stands until this many later results
/// contradict it from within `NEARBY` of each range.
const WITNESSES: usize = 2;
const NEARBY: f64 = 0.1;
/// Among more results, each has less sway over the hyperparameters, and a fit is dearer.
const FEW: usize = 80;

/// A model of all results but the state's outliers.
struct Account {
    state: FitState,
    sample: Sample,
    fit: FittedGp,
}

/// The model, and the trials that it is fitted to. `state.outliers` has the others.
pub fn learn(
    fitter: &MapFitter,
    results: &Results,
    state: &mut FitState,
) -> Option<(Vec<u64>, Ensemble)> {
    state.outliers.retain(|&id| results.find(id).is_some());
    let all = results.without(&[])?;
    let judge = OutlierTest { fitter, results, log_range: all.data.range.ln() };
    let sample = match state.outliers.len() {
        0 => all,
        outliers => {
            let rest = results.without(&state.outliers);
            rest.filter(|_| outliers <= results.count() / RARITY).unwrap_or_else(|| {
                state.outliers.clear();
                all
            })
        }
    };
    let rounds = state.rounds;
    let mut account = judge.account(sample, state)?;
    // At any time, an outlier can be corrected, or borne out by a new result.
    let freed = judge.plausible_outliers(&account);
    if !freed.is_empty() {
        state.outliers.retain(|id| !freed.contains(id));
        account = judge.account(results.without(&state.outliers)?, state)?;
    }
    if account.state.rounds != rounds {
        account = judge.review(account);
    }
    *state = account.state;
    state.outliers.sort_unstable();
    Some((account.sample.ids, Ensemble::new(vec![account.fit])))
}

struct OutlierTest<'a> {
    fitter: &'a MapFitter,
    results: &'a Results<'a>,
    log_range: f64,
}

impl OutlierTest<'_> {
    fn account(&self, sample: Sample, state: &mut FitState) -> Option<Account> {
        let fit = self.fitter.fit(&sample.data, state)?;
        Some(Account { state: state.clone(), sample, fit })
    }

    fn has_few(&self) -> bool {
        self.results.count() <= FEW
    }

    /// The most probable account that a few changes of the outliers lead to.
    fn review(&self, mut account: Account) -> Account {
        // Hyperparameters learned without an outlier are set against it, so each in turn gets a new fit.
        let mut fewer = account.state.outliers.clone();
        if !fewer.is_empty() {
            fewer.remove(account.state.rounds % fewer.len());
            account = self.better(&account, fewer).unwrap_or(account);
        }
        // One outlier can hide another.
        for _ in 0..if self.has_few() { 3 } else { 1 } {
            let suspects = self.suspects(&account);
            let more =
                (!suspects.is_empty()).then(|| [&account.state.outliers[..], &suspects].concat());
            let Some(better) = more.and_then(|more| self.better(&account, more)) else { break };
            account = better;
        }
        account
    }

    /// The account with these outliers, if it is the more probable.
    fn better(&self, account: &Account, outliers: Vec<u64>) -> Option<Account> {
        let sample = self.results.without(&outliers)?;
        let mut state = account.state.clone();
        state.outliers = outliers;
        let fit =
            self.fitter.refit(&sample.data, &mut state, if self.has_few() { 16 } else { 5 })?;
        let rival = Account { state, sample, fit };
        (self.log_probability(&rival) > self.log_probability(account)).then_some(rival)
    }

    /// Of all the results in their own units, so that accounts can be compared.
    fn log_probability(&self, Account { state, sample, fit }: &Account) -> f64 {
        // As learned, before any ripples were counted as noise.
        let theta = &unpack(&state.thetas[state.leader]);
        fit.log_likelihood - sample.ids.len() as f64 * sample.data.range.ln()
            + fit.posterior.model().log_prior(theta, &mut vec![0.0; theta.len()])
            - state.outliers.len() as f64 * (ODDS + self.log_range)
    }

    /// The results that might be likelier as outliers, the likeliest first.
    fn suspects(&self, Account { state, sample, fit }: &Account) -> Vec<u64> {
        let (data, count) = (&sample.data, sample.ids.len() as f64);
        let has_witnesses = |row: usize| {
            let reach = NEARBY.powi(2) * data.width as f64;
            let is_near = |&other: &usize| squared_distance(data.row(row), data.row(other)) < reach;
            (row + 1..data.count()).filter(is_near).count() >= WITNESSES
        };
        let gain = |row: usize| {
            let miss = fit.posterior.leave_one_out(row);
            let z = miss.mean / miss.sd;
            if z.abs() < SURPRISING || (z < 0.0 && !has_witnesses(row)) {
                return None;
            }
            // As if the scale of the noise and signal were learned again without it.
            let misfit = -0.5 * count * (1.0 - z * z / count).max(1e-3).ln();
            let sd = miss.sd * fit.warp.stretch(fit.warp.inverse(fit.values[row]));
            let gain = self.gain_as_outlier(misfit, sd);
            (gain > if self.has_few() { -LEEWAY } else { 0.0 }).then_some((gain, sample.ids[row]))
        };
        if self.results.count() < FEWEST_RESULTS {
            return Vec::new();
        }
        let mut suspects: Vec<(f64, u64)> = (0..data.count()).filter_map(gain).collect();
        suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
        let sure = suspects.iter().filter(|(gain, _)| *gain > 0.0).count();
        suspects.truncate(sure.max(1).min(self.results.count() / RARITY - state.outliers.len()));
        suspects.into_iter().map(|(_, id)| id).collect()
    }

    /// The outliers that the model of the other results explains as it is.
    fn plausible_outliers(&self, Account { state, fit, .. }: &Account) -> Vec<u64> {
        let is_plausible = |&id: &u64| {
            self.results.find(id).is_some_and(|result| {
                let belief = fit.posterior.predictor().belief(result.features);
                let sd = (belief.sd * belief.sd + fit.noise).sqrt();
                let z = (fit.warp.forward(result.value) - belief.mean) / sd;
                self.gain_as_outlier(0.5 * z * z, sd * fit.warp.stretch(result.value)) < 0.0
            })
        };
        state.outliers.iter().copied().filter(is_plausible).collect()
    }

    /// The log odds of an outlier against a normal density with this exponent and width.
    fn gain_as_outlier(&self, misfit: f64, sd: f64) -> f64 {
        misfit + sd.ln() + LN_SQRT_2PI - self.log_range - ODDS
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::Point;
    use crate::testing::Study;

    fn hill(x: &[f64]) -> f64 {
        let ripple = 0.3 * (1e4 * (x[0] + 3.0 * x[1])).sin();
        90.0 - 100.0 * (x[0] - 0.6).powi(2) - 60.0 * (x[1] - 0.3).powi(2) + ripple
    }

    fn explored(fields: Value) -> Study {
        let mut study = Study::new(2, fields);
        study.fill(24, |x| vec![hill(x)]);
        study
    }

    fn at(study: &Study, x0: f64, x1: f64) -> Point {
        let settings = json!({"x0": x0, "x1": x1});
        study.problem.space().read_legal(settings.as_object().unwrap()).unwrap()
    }

    fn outliers(study: &Study) -> Vec<u64> {
        study.models().fitted.outliers[0].clone()
    }

    #[test]
    fn a_flop_at_the_peak_is_set_aside_and_the_peak_is_still_found() {
        for seed in 0..5 {
            let mut study = explored(json!({"seed": seed}));
            let flop = study.tell(at(&study, 0.6, 0.3), vec![20.0]);
            let points = study.run(3, 1, |x| vec![hill(x)]);
            assert_eq!(outliers(&study), [flop]);
            assert!(points.iter().any(|x| hill(x) > 89.0), "{points:?}");
            let recommended = study.recommended();
            assert!(recommended.iter().all(|(id, _)| *id != flop));
        }
    }

    #[test]
    fn a_surprisingly_good_result_stands_until_it_has_been_followed_up() {
        let mut study = explored(json!({}));
        for (x0, x1) in [(0.05, 0.9), (0.1, 0.95)] {
            study.tell(at(&study, x0, x1), vec![hill(&[x0, x1])]);
        }
        let claim = study.tell(at(&study, 0.02, 0.98), vec![320.0]);
        assert!(outliers(&study).is_empty());
        study.run(8, 1, |x| vec![hill(x)]);
        assert_eq!(outliers(&study), [claim]);
    }

    #[test]
    fn an_outlier_returns_once_it_is_borne_out() {
        let mut study = explored(json!({}));
        let pit = study.tell(at(&study, 0.9, 0.9), vec![20.0]);
        study.ask(1);
        assert_eq!(outliers(&study), [pit]);
        for step in 1..=5 {
            study.tell(at(&study, 0.9 + 0.002 * f64::from(step), 0.9), vec![20.0]);
            study.ask(1);
        }
        assert!(outliers(&study).iter().all(|&id| id < pit));
    }

    #[test]
    fn every_result_counts_under_a_limit_a_named_model_or_no_noise() {
        for fields in [
            json!({"outcome_constraints": ["y >= 50"]}),
            json!({"strategy": {"model": "exact"}}),
            json!({"strategy": {"noise": "none"}}),
        ] {
            let mut study = explored(fields);
            study.tell(at(&study, 0.6, 0.3), vec![20.0]);
            assert_eq!(study.models().fitted.trials[0].len(), 25);
        }
    }
}
