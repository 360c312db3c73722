//! An acquisition as a sum of logarithms, one term for each concern.

use crate::space::Surface;

/// One logarithm in the sum.
pub trait Term {
    /// Returns its value, and adds its gradient unless that is empty.
    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64;

    /// Adds its value at each row of `features`.
    fn add_values(&mut self, features: &[f64], totals: &mut [f64]) {
        let Some(width) = features.len().checked_div(totals.len()) else { return };
        for (point, total) in features.chunks(width).zip(totals) {
            *total += self.add_gradient(point, &mut []);
        }
    }

    /// A point that it does not allow is taken only if there is no other.
    fn allows(&self, _features: &[f64]) -> bool {
        true
    }

    /// Whether it is a belief held before any result, which clear evidence overrules.
    fn is_prior(&self) -> bool {
        false
    }
}

pub type Terms<'a> = Vec<Box<dyn Term + 'a>>;

pub struct Sum<'a>(pub Terms<'a>);

impl Sum<'_> {
    /// Takes its priors out, and returns them.
    pub fn take_priors(&mut self) -> Self {
        Self(self.0.extract_if(.., |term| term.is_prior()).collect())
    }

    pub fn allows(&self, features: &[f64]) -> bool {
        self.0.iter().all(|term| term.allows(features))
    }
}

impl Surface for Sum<'_> {
    fn values(&mut self, features: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        self.0.iter_mut().for_each(|term| term.add_values(features, out));
        out.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = f64::NEG_INFINITY);
    }

    fn value_and_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(0.0);
        let values = self.0.iter_mut().map(|term| term.add_gradient(features, gradient));
        values.sum::<f64>().max(f64::NEG_INFINITY)
    }
}
