//! Scores of a single normal belief, as logarithms with their derivatives.

use std::ops::{Add, Mul};

use crate::gp::Gaussian;
use crate::numerics::normal::{log_cdf, log_excess};

/// A value with its derivatives in a belief's mean and standard deviation.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scored {
    pub value: f64,
    pub by_mean: f64,
    pub by_sd: f64,
}

impl Add for Scored {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            by_mean: self.by_mean + other.by_mean,
            by_sd: self.by_sd + other.by_sd,
        }
    }
}

impl Mul<f64> for Scored {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            by_mean: self.by_mean * factor,
            by_sd: self.by_sd * factor,
        }
    }
}

/// Expected improvement over `level`.
pub fn log_ei(Gaussian { mean, sd }: Gaussian, level: f64) -> Scored {
    let z = (mean - level) / sd;
    let (value, slope) = log_excess(z);
    Scored { value: value + sd.ln(), by_mean: slope / sd, by_sd: (1.0 - z * slope) / sd }
}

/// 1 − √(ν / (ν + σ²)) for noise ν: near zero where another result would add little (Huang et al., 2006).
/// A lead over `level` counts like σ, since a gain is worth taking however sure it is.
pub fn log_aei_factor(Gaussian { mean, sd }: Gaussian, level: f64, noise: f64) -> Scored {
    let lead = (mean - level).max(0.0);
    let stake = sd * sd + lead * lead;
    let unexplained = (noise / (noise + stake)).sqrt();
    let value = (stake / ((noise + stake) * (1.0 + unexplained))).ln();
    let slope = unexplained * (1.0 + unexplained) / stake;
    Scored { value, by_mean: slope * lead, by_sd: slope * sd }
}

/// The chance of lying between `low` and `high`, either of which may be infinite.
pub fn log_within(Gaussian { mean, sd }: Gaussian, low: f64, high: f64) -> Scored {
    // Φ(outer) − Φ(inner), mirrored so that it is a difference of lower tails.
    let side = if high - mean < mean - low { -1.0 } else { 1.0 };
    let (near, far) = if side < 0.0 { (high, low) } else { (low, high) };
    let tail = |z: f64| {
        let (value, slope) = log_cdf(z);
        Scored { value, by_mean: side * slope / sd, by_sd: -z * slope / sd }
    };
    let z = side * (mean - near) / sd;
    let outer = tail(z);
    if far.is_infinite() {
        return outer;
    }
    // An interval of no width still ranks points by their density there.
    let inner = tail((side * (mean - far) / sd).min(z - 1e-6));
    let share = (inner.value - outer.value).exp();
    Scored {
        value: outer.value + (-share).ln_1p(),
        ..(outer + inner * -share) * (1.0 - share).recip()
    }
}

/// The chance that a result, noise included, lies above `level`.
pub fn log_measured_above(belief: Gaussian, level: f64, noise: f64) -> Scored {
    let sd = (belief.sd * belief.sd + noise).sqrt();
    let scored = log_within(Gaussian { sd, ..belief }, level, f64::INFINITY);
    Scored { by_sd: scored.by_sd * belief.sd / sd, ..scored }
}

/// The upper confidence bound's lead over `level`, made positive by a softplus. That keeps its
/// ranking of points, and lets chances multiply it.
pub fn log_upper_bound(Gaussian { mean, sd }: Gaussian, level: f64, kappa: f64) -> Scored {
    const SOFTNESS: f64 = 0.05;
    let lead = (mean + kappa * sd - level) / SOFTNESS;
    let (value, slope) = if lead < -30.0 {
        (lead, 1.0)
    } else {
        let softplus = crate::numerics::log_add(lead, 0.0);
        (softplus.ln(), 1.0 / (softplus * (1.0 + (-lead).exp())))
    };
    Scored { value, by_mean: slope / SOFTNESS, by_sd: kappa * slope / SOFTNESS }
}

pub fn log_sd(Gaussian { sd, .. }: Gaussian) -> Scored {
    Scored { value: sd.ln(), by_mean: 0.0, by_sd: sd.recip() }
}

/// Keeps the order of log improvements, but narrows the gaps between hopeless ones. Otherwise a
/// sure failure that promises a little would beat any safe point that promises next to nothing.
pub fn with_fat_tail(scored: Scored) -> Scored {
    const KNEE: f64 = -8.0;
    let depth = (KNEE - scored.value).max(0.0);
    Scored { value: scored.value.max(KNEE) - depth.ln_1p(), ..scored * (1.0 + depth).recip() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_gradient;

    #[test]
    fn the_discount_is_huangs_below_the_level_and_spares_a_sure_gain() {
        let factor = |at: &[f64]| log_aei_factor(Gaussian { mean: at[0], sd: at[1] }, 1.0, 0.09);
        assert!((factor(&[0.2, 0.4]).value.exp() - 0.4).abs() < 1e-12);
        assert!(factor(&[1.0, 1e-4]).value < -15.0 && factor(&[7.0, 1e-4]).value > -0.06);
        for at in [[0.2, 0.4], [1.3, 0.1]] {
            let Scored { by_mean, by_sd, .. } = factor(&at);
            assert_gradient(|at| factor(at).value, &at, &[by_mean, by_sd], 0..2);
        }
    }
}
