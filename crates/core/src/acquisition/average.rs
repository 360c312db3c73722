//! Terms that are worked out one point at a time, and their mean over a model's members.

use super::Term;
use crate::math::log_add;

/// The logarithm of what one member expects of a point.
pub trait Opinion {
    /// Adds its gradient, unless `gradient` is empty.
    fn log_value(&mut self, features: &[f64], gradient: &mut [f64]) -> f64;
}

pub struct Average<O>(pub Vec<O>);

impl<O: Opinion> Term for Average<O> {
    fn add_values(&mut self, features: &[f64], totals: &mut [f64]) {
        let Some(width) = features.len().checked_div(totals.len()) else { return };
        for (point, total) in features.chunks(width).zip(totals) {
            *total += self.add_gradient(point, &mut []);
        }
    }

    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let (mut sum, mut mean) = (f64::NEG_INFINITY, vec![0.0; gradient.len()]);
        for member in &mut self.0 {
            let mut own = vec![0.0; gradient.len()];
            let value = member.log_value(features, &mut own);
            if value > f64::NEG_INFINITY {
                sum = log_add(sum, value);
                let share = (value - sum).exp();
                mean.iter_mut().zip(own).for_each(|(mean, own)| *mean += share * (own - *mean));
            }
        }
        gradient.iter_mut().zip(mean).for_each(|(total, mean)| *total += mean);
        sum - (self.0.len() as f64).ln()
    }
}
