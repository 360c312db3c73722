//! The HTTP service and store of asktell.
//!
//! A request flows one way: `http` -> `service` -> `commands` or `queries` -> `engine` -> the core and
//! `store`. `tests/layers.rs` holds the order in which modules may use one another. The crate needs
//! tokio's multi-threaded runtime.

pub mod access;
pub mod api;
pub mod auth;
mod commands;
mod engine;
pub mod error;
mod http;
mod json;
pub mod limits;
mod metrics;
mod offload;
mod queries;
mod serve;
mod service;
mod sheet;
pub mod store;

pub use serve::{Config, Server, StartError};
