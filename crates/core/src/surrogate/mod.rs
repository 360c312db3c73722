//! From a study's history to fitted models of its metrics.

mod family;
mod groups;
mod judgement;
mod learn;
mod mcmc;
mod method;
mod outlook;
mod reach;
mod results;
mod selection;
mod strays;
mod structure;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use judgement::Judgement;
pub use learn::{Learner, Lesson};
pub use method::Method;
pub use outlook::{Outlook, Standing};

use crate::gp::{Belief, Fit, Posterior};

/// What the model expects of a metric without its noise, in the metric's own units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Prediction {
    pub mean: f64,
    pub sd: f64,
}

/// Hyperparameters from earlier calls, to start the next from. Suggestions depend on it, so it is
/// stored with the study; any state of it, the empty one included, gives sound ones.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// By metric.
    metrics: Vec<Lesson>,
    success: Lesson,
    pub(crate) scalarized: Lesson,
    #[serde(skip_serializing_if = "Judgement::is_empty")]
    judgement: Judgement,
}

impl Memory {
    /// What the last fit set aside.
    pub fn judgement(&self) -> &Judgement {
        &self.judgement
    }
}

/// The model of one quantity: equally likely fits, of which MAP has one.
pub struct Surrogate {
    pub members: Vec<Member>,
}

pub struct Member {
    pub fit: Fit,
    /// The fit's posterior after points that have no result.
    expecting: Option<Posterior>,
}

impl Member {
    pub fn posterior(&self) -> &Posterior {
        self.expecting.as_ref().unwrap_or(&self.fit.posterior)
    }
}

impl Surrogate {
    pub fn new(fits: Vec<Fit>) -> Self {
        Self { members: fits.into_iter().map(|fit| Member { fit, expecting: None }).collect() }
    }

    fn average(&self, of: impl FnMut(&Member) -> f64) -> f64 {
        self.members.iter().map(of).sum::<f64>() / self.members.len() as f64
    }

    /// The estimate of the `row`-th result without its noise.
    pub fn fitted(&self, row: usize) -> f64 {
        self.average(|member| member.fit.warp.inverse(member.fit.fitted[row]))
    }

    /// The belief on the values' own scale, from real results alone.
    pub fn predict(&self, features: &[f64]) -> Belief {
        let moments = |member: &Member| {
            member.fit.warp.moments(member.fit.posterior.predictor().belief(features))
        };
        Belief::pooled(self.members.iter().map(moments).collect::<Vec<_>>().iter().copied())
    }

    /// Conditions on a point that has no result, and returns the value assumed for it: the present
    /// estimate, or under `lie` the average of the results.
    pub fn expect(&mut self, features: &[f64], lie: bool) -> f64 {
        let mut total = 0.0;
        for Member { fit, expecting } in &mut self.members {
            let posterior = expecting.get_or_insert_with(|| fit.posterior.clone());
            // A lie that the model had to fit exactly would throw it into wild swings.
            let (value, noise) = if lie {
                (Some(0.0), fit.noise.max(1e-2))
            } else {
                // Less than the real noise, so that a batch spreads out instead of repeating itself.
                (None, 0.1 * fit.noise)
            };
            let belief = posterior.condition(features, value, noise);
            total += fit.warp.inverse(value.unwrap_or(belief.mean));
        }
        total / self.members.len() as f64
    }

    /// Conditions on a point turning out clearly worse than expected, so that the rest of a batch
    /// does not make the same bet.
    fn doubt(&mut self, features: &[f64]) {
        for Member { fit, expecting } in &mut self.members {
            let belief = fit.posterior.predictor().belief(features);
            let posterior = expecting.get_or_insert_with(|| fit.posterior.clone());
            let noise = fit.posterior.learned_noise();
            let feared = belief.mean - 1.5 * (belief.sd * belief.sd + noise).sqrt();
            posterior.condition(features, Some(feared), 0.3 * noise + 0.01 * belief.sd * belief.sd);
        }
    }

    /// A length scale for each column, at most the column's whole range.
    pub fn length_scales(&self, width: usize) -> Vec<f64> {
        let posterior = &self.members[0].fit.posterior;
        let mut scales = vec![1.0f64; width];
        if posterior.model().map.as_ref().is_none_or(|map| map.keeps_axes()) {
            let radials = posterior.model().kernel.radials().into_iter();
            for axis in
                radials.flat_map(|radial| &radial.axes).filter(|axis| axis.coordinate < width)
            {
                scales[axis.coordinate] =
                    scales[axis.coordinate].min((-0.5 * posterior.theta()[axis.weight]).exp());
            }
        }
        scales
    }
}
