//! Where computation runs, so that it holds up neither the async threads nor other studies.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::block_in_place;

use crate::metrics::METRICS;

/// Work that takes longer than this is heavy.
const LIGHT: Duration = Duration::from_millis(100);

/// Two lanes of model work. Heavy work waits only for other heavy work, and the operating system
/// shares the processors among all that runs.
pub struct ModelPool {
    light: Semaphore,
    heavy: Semaphore,
}

/// Remembers whether one kind of work on one study was heavy last time.
#[derive(Default)]
pub struct Workload(AtomicBool);

/// The right to run once.
pub struct Turn<'a> {
    _permit: SemaphorePermit<'a>,
    workload: &'a Workload,
}

impl ModelPool {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Work goes in the light lane until it has shown itself heavy, so that lane needs slack.
        Self { light: Semaphore::new((8 * cores).min(256)), heavy: Semaphore::new(cores.min(128)) }
    }

    pub async fn turn<'a>(&'a self, workload: &'a Workload) -> Turn<'a> {
        let lane = if workload.is_heavy() { &self.heavy } else { &self.light };
        Turn { _permit: lane.acquire().await.expect("the lanes are never closed"), workload }
    }
}

impl Workload {
    pub fn is_heavy(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl Turn<'_> {
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = block_in_place(work);
        METRICS.model_work.observe(start.elapsed().as_secs_f64());
        self.workload.0.store(start.elapsed() > LIGHT, Relaxed);
        result
    }
}
