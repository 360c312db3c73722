//! The model of one quantity, and the same after imagined results.

use std::sync::Arc;

use crate::gp::{Extent, FittedGp, Gaussian, Posterior};

/// A lie that the model had to fit exactly would throw it into wild swings.
const LEAST_NOISE_OF_A_LIE: f64 = 1e-2;
/// A believed result has this share of the real noise, so that a batch spreads out instead of repeating itself.
const NOISE_OF_A_BELIEF: f64 = 0.1;
/// In standard deviations, how much worse than expected a doubted point is taken to turn out.
const PESSIMISM: f64 = 1.5;

/// The model of one quantity: equally likely fits, of which MAP has one. Clones share them.
#[derive(Clone)]
pub struct Ensemble {
    pub members: Vec<Member>,
    /// If the values of infeasible trials are left out: the model with them, and its trials. They say
    /// nothing of the feasible ones, but they are what is measured out there.
    pub with_infeasible: Option<Arc<(Vec<u64>, Ensemble)>>,
}

#[derive(Clone)]
pub struct Member {
    pub fit: Arc<FittedGp>,
    /// The fit's posterior after points that have no result.
    fantasy: Option<Arc<Posterior>>,
}

impl Member {
    pub fn posterior(&self) -> &Posterior {
        self.fantasy.as_deref().unwrap_or(&self.fit.posterior)
    }
}

impl Ensemble {
    pub fn new(fits: Vec<FittedGp>) -> Self {
        Self {
            members: fits
                .into_iter()
                .map(|fit| Member { fit: Arc::new(fit), fantasy: None })
                .collect(),
            with_infeasible: None,
        }
    }

    fn average(&self, of: impl FnMut(&Member) -> f64) -> f64 {
        self.members.iter().map(of).sum::<f64>() / self.members.len() as f64
    }

    /// The estimate of the `row`-th result without its noise.
    pub fn fitted(&self, row: usize) -> f64 {
        self.average(|member| member.fit.warp.inverse(member.fit.fitted[row]))
    }

    /// The same at any point.
    pub fn estimate(&self, features: &[f64]) -> f64 {
        self.average(|member| {
            member.fit.warp.inverse(member.fit.posterior.predictor().mean(features))
        })
    }

    /// Whether a few points stand for many more results.
    pub fn is_summary(&self) -> bool {
        self.members[0].fit.posterior.is_summary()
    }

    /// The belief on the values' own scale, from real results alone.
    pub fn predict(&self, features: &[f64], extent: Extent) -> Gaussian {
        let moments = |member: &Member| {
            member.fit.warp.moments(member.fit.posterior.predictor().belief(features), extent)
        };
        Gaussian::pooled(self.members.iter().map(moments).collect::<Vec<_>>().iter().copied())
    }

    /// Conditions on a point that has no result, and returns the value assumed for it: the present
    /// estimate (the Kriging believer), or under `lie` the average of the results (the constant liar;
    /// both from Ginsbourger et al., 2010).
    pub fn fantasize(&mut self, features: &[f64], lie: bool) -> f64 {
        let mut total = 0.0;
        for Member { fit, fantasy } in &mut self.members {
            let posterior =
                Arc::make_mut(fantasy.get_or_insert_with(|| Arc::new(fit.posterior.clone())));
            let (value, noise) = match lie {
                true => (Some(0.0), fit.noise.max(LEAST_NOISE_OF_A_LIE)),
                false => (None, NOISE_OF_A_BELIEF * fit.noise),
            };
            let belief = posterior.condition(features, value, noise);
            total += fit.warp.inverse(value.unwrap_or(belief.mean));
        }
        total / self.members.len() as f64
    }

    /// Conditions on a point turning out clearly worse than expected, so that the rest of a batch
    /// does not make the same bet.
    pub(super) fn doubt(&mut self, features: &[f64]) {
        for Member { fit, fantasy } in &mut self.members {
            let belief = fit.posterior.predictor().belief(features);
            let posterior =
                Arc::make_mut(fantasy.get_or_insert_with(|| Arc::new(fit.posterior.clone())));
            let noise = fit.posterior.learned_noise();
            let feared = belief.mean - PESSIMISM * (belief.sd * belief.sd + noise).sqrt();
            posterior.condition(features, Some(feared), 0.3 * noise + 0.01 * belief.sd * belief.sd);
        }
    }

    /// A length scale for each column, at most the column's whole range.
    pub fn length_scales(&self, width: usize) -> Vec<f64> {
        let posterior = &self.members[0].fit.posterior;
        let mut scales = vec![1.0f64; width];
        if posterior.model().map.as_ref().is_none_or(|map| map.keeps_axes()) {
            let stationary_parts = posterior.model().kernel.stationary_parts().into_iter();
            for axis in stationary_parts
                .flat_map(|stationary| &stationary.axes)
                .filter(|axis| axis.coordinate < width)
            {
                scales[axis.coordinate] =
                    scales[axis.coordinate].min((-0.5 * posterior.theta()[axis.weight]).exp());
            }
        }
        scales
    }
}
