//! The standard normal distribution, in logarithms that stay accurate far into the lower tail.

use std::f64::consts::FRAC_1_SQRT_2;

pub const LN_SQRT_2PI: f64 = 0.918_938_533_204_672_8;

/// Below this, the asymptotic series is more accurate than the direct formula.
const TAIL: f64 = -20.0;

pub fn log_pdf(z: f64) -> f64 {
    -0.5 * z * z - LN_SQRT_2PI
}

pub fn pdf(z: f64) -> f64 {
    log_pdf(z).exp()
}

pub fn cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// ln Φ(z) and its derivative.
pub fn log_cdf(z: f64) -> (f64, f64) {
    if z > 9.0 {
        (0.0, 0.0)
    } else if z > TAIL {
        let below = cdf(z);
        (below.ln(), pdf(z) / below)
    } else {
        let mills = (1.0 - tail_excess(z)) / -z;
        (log_pdf(z) + mills.ln(), 1.0 / mills)
    }
}

/// ln h(z) and its derivative, where h(z) = φ(z) + zΦ(z) is the mean of max(0, z + N(0, 1)).
pub fn log_excess(z: f64) -> (f64, f64) {
    if z > TAIL {
        let below = cdf(z);
        let excess = pdf(z) + z * below;
        (excess.ln(), below / excess)
    } else {
        let ratio = tail_excess(z);
        (log_pdf(z) + ratio.ln(), (1.0 - ratio) / (-z * ratio))
    }
}

/// h(z) / φ(z) for large negative z.
fn tail_excess(z: f64) -> f64 {
    let u = 1.0 / (z * z);
    [13.0, 11.0, 9.0, 7.0, 5.0, 3.0].iter().fold(1.0, |inner, k| 1.0 - k * u * inner) * u
}

/// Nodes and weights that give the mean of a smooth function of N(0, 1) (Gauss–Hermite).
pub const QUADRATURE: [(f64, f64); 7] = [
    (-3.750_439_717_725_742_5, 0.000_548_268_855_972_217),
    (-2.366_759_410_734_541, 0.030_757_123_967_586_5),
    (-1.154_405_394_739_968_2, 0.240_123_178_605_012_7),
    (0.0, 0.457_142_857_142_857_1),
    (1.154_405_394_739_968_2, 0.240_123_178_605_012_7),
    (2.366_759_410_734_541, 0.030_757_123_967_586_5),
    (3.750_439_717_725_742_5, 0.000_548_268_855_972_217),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logarithms_agree_with_arbitrary_precision() {
        // z, ln Φ(z) and ln h(z), from mpmath at 60 digits.
        let reference = [
            (-10000.0, -50000010.12927891, -50000019.33961931),
            (-50.0, -1254.8313611394199, -1258.744182868461),
            (-20.5, -214.0667289632638, -217.09186837038314),
            (-19.5, -194.0169657774975, -196.99258561722834),
            (-5.0, -15.064998393988725, -16.74430116266099),
            (-0.5, -1.1759117615936185, -1.6205162643873199),
            (1.0, -0.17275377902344988, 0.08002621884930694),
            (12.0, -1.776482112077679e-33, 2.4849066497880004),
        ];
        for (z, below, excess) in reference {
            assert!((log_cdf(z).0 - below).abs() < 1e-10 * (1.0 + below.abs()), "Φ at {z}");
            assert!((log_excess(z).0 - excess).abs() < 1e-10 * (1.0 + excess.abs()), "h at {z}");
        }
    }

    #[test]
    fn slopes_agree_with_finite_differences() {
        for f in [log_cdf, log_excess] {
            for z in [-300.0, -20.5, -19.5, -3.0, 0.0, 2.5] {
                let slope = (f(z + 1e-4).0 - f(z - 1e-4).0) / 2e-4;
                assert!((f(z).1 - slope).abs() < 1e-6 * (1.0 + slope.abs()), "at {z}");
            }
        }
    }

    #[test]
    fn quadrature_has_the_normal_moments() {
        for (power, moment) in [(0, 1.0), (1, 0.0), (2, 1.0), (4, 3.0), (6, 15.0)] {
            let sum: f64 = QUADRATURE.iter().map(|(z, weight)| weight * z.powi(power)).sum();
            assert!((sum - moment).abs() < 1e-12, "power {power}");
        }
    }
}
