//! From a study's history to fitted models of its metrics.
//!
//! [`FittedModels`] never change, and a [`ModelCache`] shares them among asks and reads. Each caller
//! works on its own [`FantasyModels`], which add the pending points and the level to beat.

mod builder;
mod cache;
mod default_gp;
mod detail;
mod embedding;
mod ensemble;
mod fantasy;
mod fitted;
mod fitter;
mod groups;
mod infeasible;
mod map;
mod mcmc;
mod named;
mod outliers;
mod reach;
mod selection;
mod set_aside;
mod success;
mod training;
mod warm_start;

pub use cache::ModelCache;
pub use embedding::Embedding;
pub use ensemble::{Ensemble, Member};
pub use fantasy::{FantasyModels, Prediction};
pub use fitted::{BaselinePoint, FittedModels};
pub use fitter::ModelFitter;
pub use set_aside::SetAside;
pub use warm_start::{FitState, WarmStart};
