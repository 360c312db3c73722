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
mod evidence;
mod fourier;
mod kernel;
mod linear;
mod map;
mod model;
mod network;
mod points;
mod posterior;
mod radial;
mod sparse;
#[cfg(test)]
pub(crate) mod tests;
mod trend;
mod warp;

pub use data::{Data, Focus};
pub use evidence::{Evidence, Fit};
pub use fourier::fit_random_features;
pub use kernel::{Gradient, Kernel};
pub use map::{InputMap, Shear};
pub use model::{Hyper, Model, Prior};
pub use network::Network;
pub use posterior::{Belief, Joint, Path, Posterior, Predictor};
pub use radial::{Axis, Radial, Shape};
pub use sparse::fit_sparse;
pub use trend::Trend;
pub use warp::Warp;
