//! Everything that reads a study. Nothing here can change a later suggestion.

mod current;
mod export;
mod insight;
mod studies;

pub use current::Current;
