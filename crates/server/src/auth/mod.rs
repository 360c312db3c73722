//! Finds out who is calling.

mod gate;
mod loopback;
mod owner;
mod tokens;

pub use gate::Gate;
pub(crate) use owner::{FromOwner, Owner};
pub use tokens::Tokens;
