//! Leave-one-out: how well each result is predicted from all the others.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Insight, Interval, View};
use crate::gp::Gaussian;
use crate::numerics::mean;

/// A model of more results is checked on an even sample of this many, and on the latest.
const MOST_POINTS: usize = 1000;
const LATEST: usize = 16;

/// One result, and what the others say of it. `sd` and `interval` include the noise.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct HeldOut {
    pub trial: u64,
    pub measured: f64,
    pub mean: f64,
    pub sd: f64,
    pub interval: Interval,
    /// The measured less the predicted value, in standard deviations on the model's own scale.
    pub z: f64,
}

/// Hyperparameters are not refitted for each result, so with few results these figures flatter the model.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct LeaveOneOut {
    /// The share of the variance that is predicted, on the model's own scale: 0 is no better than the mean.
    pub r2: f64,
    /// The root mean squared error, in the metric's units.
    pub rmse: f64,
    /// The share of results inside their 95 % interval.
    pub coverage: f64,
    /// The root mean square of `z`: 1 is calibrated, and more is overconfident.
    pub z_rms: f64,
    /// The completed trials that the model is fitted to, thinned to about 1,000.
    pub points: Vec<HeldOut>,
}

fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len().max(1) as f64;
    values.fold(0.0, f64::hypot) / count.sqrt()
}

impl Insight<'_> {
    /// Of the results whose trials are `wanted`.
    pub(super) fn leave_one_out(&self, view: &View, wanted: impl Fn(u64) -> bool) -> LeaveOneOut {
        let (mut points, mut scaled, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        let rows: Vec<_> = view.trials.iter().enumerate().filter(|(_, id)| wanted(**id)).collect();
        let count = rows.len();
        let is_kept = |place: usize| {
            place.is_multiple_of(count.div_ceil(MOST_POINTS)) || place + LATEST >= count
        };
        let results = (0..count).filter(|&place| is_kept(place)).map(|place| rows[place]);
        for (row, trial, measured) in
            results.filter_map(|(row, &id)| Some((row, id, self.measured(id, view.metric)?)))
        {
            // The value that the model was given: an absurd one has been pulled in.
            let given = |fit: &crate::gp::FittedGp| fit.values[row];
            let beliefs: Vec<Gaussian> = (view.ensemble.members.iter())
                .map(|member| {
                    let error = member.fit.posterior.leave_one_out(row);
                    Gaussian { mean: given(&member.fit) + error.mean, sd: error.sd }
                })
                .collect();
            let belief = view.pool(|member| beliefs[member]);
            let Gaussian { mean, sd } = view.moments(|member| beliefs[member]);
            let error = given(view.fit()) - belief.mean;
            let z = error / belief.sd * self.problem.sign(view.metric);
            points.push(HeldOut {
                trial,
                measured,
                mean,
                sd,
                interval: view.interval(belief, view.fitted_reach),
                z,
            });
            scaled.push(given(view.fit()));
            errors.push(error);
        }
        let centre = mean(&scaled);
        let spread = root_mean_square(scaled.iter().map(|value| value - centre));
        let covered = points.iter().filter(|point| point.z.abs() <= view.fitted_reach).count();
        LeaveOneOut {
            r2: if spread > 0.0 {
                1.0 - (root_mean_square(errors.into_iter()) / spread).powi(2)
            } else {
                0.0
            },
            rmse: root_mean_square(points.iter().map(|point| point.measured - point.mean))
                .min(f64::MAX),
            coverage: covered as f64 / points.len().max(1) as f64,
            z_rms: root_mean_square(points.iter().map(|point| point.z)),
            points,
        }
    }
}
