//! Gaussian processes.
//!
//! | Symbol | Meaning |
//! |---|---|
//! | features | A point as the space encodes it: `width` numbers, 0..1 across the bounds. |
//! | latent | The features after the model's input map, if it has one. Kernels see these. |
//! | θ, `theta` | All hyperparameters. Those of kernels and noise are logarithms. |
//! | `weights` | e^θ: variances, and 1/ℓ² for each length scale ℓ. |
//! | z | Results after the output warp: mean 0, variance 1, larger is better. |
//! | K | The kernel matrix of the n results, with their noise on the diagonal. |
//! | M | The inverse of K's Cholesky factor. |
//! | α | K⁻¹(z − mean). |

mod basis;
mod data;
mod fourier;
mod input_transform;
mod kernel;
mod marginal_likelihood;
mod network;
mod outcome_transform;
mod points;
mod posterior;
mod prior;
mod reporting;
mod sparse;
#[cfg(test)]
pub(crate) mod tests;
mod winsorize;

pub use data::{Data, Focus};
pub use fourier::fit_random_features;
pub use input_transform::{InputTransform, LinearInputTransform};
pub use kernel::{Axis, Gradient, Kernel, Quadratic, Shape, Stationary};
pub use marginal_likelihood::{FittedGp, MarginalLikelihood};
pub use network::Network;
pub use outcome_transform::OutcomeTransform;
pub use posterior::{Gaussian, Joint, Path, Posterior, Predictor};
pub use prior::{GpPrior, Hyperparameter, Hyperprior};
pub use reporting::Extent;
pub use sparse::{MOST_INDUCING, fit_sparse};
