//! The HTTP service and store of asktell.
//!
//! A request flows one way: [`http`] route -> [`api`] type -> [`service`] -> (core | [`store`]) -> reply.
//! The crate needs tokio's multi-threaded runtime.

pub mod api;
pub mod auth;
pub mod error;
pub mod http;
mod json;
pub mod limits;
mod metrics;
mod serve;
pub mod service;
mod sheet;
pub mod store;

pub use serve::{Config, Server, StartError};
