//! The output warp: a one-parameter family between two logarithms, fitted with the kernel
//! (a warped GP; Snelson et al., 2004).
//!
//! A result's gap g runs from 0 at the best to 1 at the worst. With t = e^bend − 1, the warped
//! value is −ln(1 + tg)/t, then standardised. A positive bend squeezes a long tail of bad results,
//! zero changes nothing, and a negative bend squeezes a few peaks above a plain. Beyond the range
//! of the results the warp goes on as a straight line.

use super::Data;
use super::winsorize::Winsorizer;
use crate::numerics::mean;

#[derive(Debug, Clone, Copy)]
pub struct OutcomeTransform {
    pub(super) winsorizer: Winsorizer,
    pub(super) top: f64,
    pub(super) range: f64,
    t: f64,
    centre: f64,
    spread: f64,
}

/// The results of a [`Data`] under one bend. Each `…_by_bend` is a derivative.
pub struct Warped {
    pub warp: OutcomeTransform,
    pub values: Vec<f64>,
    pub values_by_bend: Vec<f64>,
    pub known_noise: Vec<f64>,
    pub known_noise_by_bend: Vec<f64>,
    pub log_jacobian: f64,
    pub log_jacobian_by_bend: f64,
}

/// ln(1 + x)/x and its derivative.
fn log_ratio(x: f64) -> (f64, f64) {
    if x.abs() < 1e-5 {
        return (1.0 - x / 2.0 + x * x / 3.0, -0.5 + 2.0 * x / 3.0);
    }
    let ratio = x.ln_1p() / x;
    (ratio, (1.0 / (1.0 + x) - ratio) / x)
}

impl OutcomeTransform {
    pub fn apply(data: &Data, bend: f64) -> Warped {
        let (t, n) = (bend.exp_m1(), data.count() as f64);
        let bent = |&gap: &f64| {
            let (ratio, slope) = log_ratio(t * gap);
            (-gap * ratio, -gap * gap * slope * (1.0 + t))
        };
        let (mut values, mut by_bend): (Vec<f64>, Vec<f64>) = data.gaps.iter().map(bent).unzip();
        let mut log_jacobian = t * values.iter().sum::<f64>();
        let (centre, centre_by_bend) = (mean(&values), mean(&by_bend));
        let variance =
            (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / n).max(1e-300);
        let spread = variance.sqrt();
        let covariance =
            values.iter().zip(&by_bend).map(|(value, slope)| (value - centre) * slope).sum::<f64>()
                / n;
        let log_spread_by_bend = covariance / variance;
        log_jacobian -= n * spread.ln();
        let mut log_jacobian_by_bend = 0.0;
        let (mut known_noise, mut known_noise_by_bend) = (data.errors.clone(), data.errors.clone());
        for (i, gap) in data.gaps.iter().enumerate() {
            values[i] = (values[i] - centre) / spread;
            by_bend[i] = (by_bend[i] - centre_by_bend) / spread - values[i] * log_spread_by_bend;
            let squeeze = 1.0 / (1.0 + t * gap);
            let log_slope_by_bend = -gap * (1.0 + t) * squeeze - log_spread_by_bend;
            log_jacobian_by_bend += log_slope_by_bend;
            known_noise[i] = (data.errors[i] * squeeze / spread).powi(2);
            known_noise_by_bend[i] = 2.0 * known_noise[i] * log_slope_by_bend;
        }
        let warp = Self {
            winsorizer: data.winsorizer,
            top: data.top,
            range: data.range,
            t,
            centre,
            spread,
        };
        Warped {
            warp,
            values,
            values_by_bend: by_bend,
            known_noise,
            known_noise_by_bend,
            log_jacobian,
            log_jacobian_by_bend,
        }
    }

    /// A value on the model's scale.
    pub fn forward(&self, value: f64) -> f64 {
        self.of_gap((self.top - self.winsorizer.compress(value)) / self.range)
    }

    pub(super) fn of_gap(&self, gap: f64) -> f64 {
        let inside = gap.clamp(0.0, 1.0);
        let bent =
            -inside * log_ratio(self.t * inside).0 - (gap - inside) / (1.0 + self.t * inside);
        (bent - self.centre) / self.spread
    }

    /// As [`Self::inverse`], but a long tail goes on growing beyond the worst result.
    pub(super) fn inverse_with_tail(&self, z: f64) -> f64 {
        let depth = -(z * self.spread + self.centre);
        if self.t <= 0.0 || depth <= log_ratio(self.t).0 {
            return self.inverse(z);
        }
        self.top - self.range * (self.t * depth).exp_m1() / self.t
    }

    /// Takes the result of [`Self::inverse`] the rest of the way.
    pub fn unwinsorize(&self, value: f64) -> f64 {
        self.winsorizer.restore(value)
    }

    /// The value at `z`. Absurd values stay pulled in, so that they cannot swamp a search.
    pub fn inverse(&self, z: f64) -> f64 {
        let depth = -(z * self.spread + self.centre);
        let inside = depth.clamp(0.0, log_ratio(self.t).0);
        let gap = if self.t.abs() < 1e-12 { inside } else { (self.t * inside).exp_m1() / self.t };
        self.top - self.range * (gap + (depth - inside) * (1.0 + self.t * gap))
    }

    /// How much the value changes for each unit of the model's scale, at `value`.
    pub fn stretch(&self, value: f64) -> f64 {
        self.range
            * self.spread
            * (1.0 + self.t * ((self.top - value) / self.range).clamp(0.0, 1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gp::Focus;

    const VALUES: [f64; 5] = [3.0, -40.0, 2.5, 1.0, -7.0];

    fn warped(bend: f64) -> Warped {
        OutcomeTransform::apply(
            &Data::new(1, vec![0.0; 5], &VALUES, &[], Focus::Best).unwrap(),
            bend,
        )
    }

    #[test]
    fn the_inverse_undoes_the_warp_inside_and_outside_the_range() {
        for bend in [-2.0, 0.0, 1e-7, 4.0] {
            let Warped { warp, values, .. } = warped(bend);
            assert!((warp.forward(VALUES[4]) - values[4]).abs() < 1e-12);
            for value in [-100.0, -39.0, 0.0, 2.9, 50.0] {
                assert!(
                    (warp.inverse(warp.forward(value)) - value).abs() < 1e-9,
                    "{value} under {bend}"
                );
                let slope = (warp.forward(value + 1e-5) - warp.forward(value - 1e-5)) / 2e-5;
                assert!((slope * warp.stretch(value) - 1.0).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn the_jacobian_is_that_of_the_warp() {
        let Warped { warp, log_jacobian, .. } = warped(3.0);
        let direct: f64 = VALUES.iter().map(|&value| (43.0 / warp.stretch(value)).ln()).sum();
        assert!((log_jacobian - direct).abs() < 1e-10);
    }
}
