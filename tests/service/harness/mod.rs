//! What every scenario needs: a database of its own, servers on it, and a client.

mod access;
mod client;
mod database;
mod pooler;
mod postgres;
mod relay;
mod server;
mod sql;

pub use client::{Client, Response, Study};
pub use database::Database;
pub use pooler::TRANSACTION_MODE;
pub use postgres::OwnPostgres;
pub use relay::{Network, relay};
pub use serde_json::{Value, json};
pub use server::Server;
pub use sql::Sql;

/// Makes two tests of each `fn(&Database)`: `NAME::sqlite` and `NAME::postgres`.
macro_rules! on_both_databases {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            #[test]
            fn sqlite() {
                super::$scenario(&crate::harness::Database::sqlite());
            }

            #[test]
            fn postgres() {
                super::$scenario(&crate::harness::Database::postgres());
            }
        }
    )+};
}

pub fn float(name: &str, min: f64, max: f64) -> Value {
    json!({"name": name, "type": "float", "min": min, "max": max})
}

pub fn int(name: &str, min: i64, max: i64) -> Value {
    json!({"name": name, "type": "int", "min": min, "max": max})
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn list(value: &Value) -> Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list")).clone()
}

/// A trial's value of a numeric parameter.
pub fn setting(trial: &Value, name: &str) -> f64 {
    number(&trial["parameters"][name])
}

pub fn ids(trials: &[Value]) -> Vec<u64> {
    trials.iter().map(|trial| trial["id"].as_u64().unwrap()).collect()
}

/// How many different points these trials have.
pub fn distinct(trials: &[Value]) -> usize {
    let points = trials.iter().map(|trial| trial["parameters"].to_string());
    points.collect::<std::collections::HashSet<_>>().len()
}

/// Runs `work(0)` to `work(count - 1)` on threads that start together.
pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&std::sync::Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// What a command prints, which must succeed.
#[track_caller]
pub fn succeeds(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Waits for something that happens by itself.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 60, "gave up waiting until {what}");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Seeded measurement noise.
pub struct Noise(rand::rngs::Xoshiro256PlusPlus);

impl Noise {
    pub fn new(seed: u64) -> Self {
        Self(rand::SeedableRng::seed_from_u64(seed))
    }

    pub fn normal(&mut self) -> f64 {
        rand::RngExt::sample(&mut self.0, rand_distr::StandardNormal)
    }
}
