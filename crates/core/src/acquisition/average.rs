//! Terms that are worked out one point at a time, and their mean over a model's members.

use super::Term;
use crate::numerics::log_add;

/// The logarithm of what one member expects of a point.
pub trait MemberTerm {
    /// Adds its gradient, unless `gradient` is empty.
    fn log_value(&mut self, features: &[f64], gradient: &mut [f64]) -> f64;
}

pub struct Average<O>(pub Vec<O>);

impl<O: MemberTerm> Term for Average<O> {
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
