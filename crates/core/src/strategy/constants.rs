//! The hyperpriors and constants of the search, as `asktell-bench tune` learned them from real data.

use serde::{Deserialize, Serialize};

/// A variance is given by its logarithm, as a share of the results' variance. A `…_sd` is the width of
/// a prior on such a logarithm, and a cost is in log improvement.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constants {
    pub noise: f64,
    pub noise_sd: f64,
    /// Of the output warp. Most results have a tail of bad ones.
    pub bend: f64,
    pub bend_sd: f64,
    /// The variance of the main kernel.
    pub signal: f64,
    /// The typical length scale over the root of the dimension, since distances grow with that root
    /// (Hvarfner et al., 2024).
    pub length: f64,
    pub length_sd: f64,
    /// How far the ln(1/ℓ²) of one number, or of one categorical, lies from the typical one.
    pub spread: f64,
    pub category_spread: f64,
    /// How much lower a categorical's is: another category is less than a whole range away.
    pub mismatch: f64,
    /// The variances of the quadratic's four parts, of the ripples, and of a category's own effect.
    pub slope: f64,
    pub bowl: f64,
    pub curvatures: f64,
    pub products: f64,
    pub ripples: f64,
    pub main_effect: f64,
    /// The log evidence that a kernel must earn for being smoother than Matérn 3/2, or for a shear.
    pub smooth_handicap: f64,
    pub shear_handicap: f64,
    /// Fitted noise errs low while results are few, so the discount for noise reckons with this much more.
    pub wariness: f64,
    /// What a parameter at a bound costs, and how much less if all of the best point's are at theirs.
    pub rim: f64,
    pub rim_relief: f64,
    /// The same cost with several objectives.
    pub rim_of_a_front: f64,
    /// What a squared distance from the best point costs, and each category other than its own.
    pub pull: f64,
    pub switch: f64,
    /// What a category that no trial has had is worth.
    pub novelty: f64,
}

impl Constants {
    pub const LEARNED: Self = Self {
        noise: -4.5,
        noise_sd: 5.4,
        bend: 0.15,
        bend_sd: 1.8,
        signal: 0.77,
        length: 0.3,
        length_sd: 1.7,
        spread: 1.2,
        category_spread: 0.69,
        mismatch: 1.2,
        slope: -1.5,
        bowl: -5.6,
        curvatures: -2.9,
        products: -3.8,
        ripples: -3.6,
        main_effect: -1.0,
        smooth_handicap: 0.69,
        shear_handicap: 2.4,
        wariness: 9.2,
        rim: 0.12,
        rim_relief: 2.0,
        rim_of_a_front: -0.081,
        pull: 1.1,
        switch: 0.61,
        novelty: 0.47,
    };
}
