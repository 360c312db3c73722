//! Keeps long stretches of work from holding up the async threads.

use tokio::task::block_in_place;

/// Runs work on `rows` rows: right here if they are few, else after handing this thread's other
/// tasks to another.
pub fn offload<T>(rows: usize, work: impl FnOnce() -> T) -> T {
    if rows < 128 { work() } else { block_in_place(work) }
}
