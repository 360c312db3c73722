//! 64 workers share one study through a flaky load balancer and two replicas, while the replicas are
//! killed and frozen and PostgreSQL crashes and restarts.

use std::collections::HashMap;
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, RwLock};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::harness::*;

const WORKERS: usize = 64;
/// Trials that may be asked for between one fault and the next.
const STAGE: usize = 80;
const BUDGET: usize = 8 * STAGE;

enum Fault {
    Kill(&'static [usize]),
    Freeze(usize),
    Database(&'static [&'static str]),
}

const FAULTS: [Fault; 7] = [
    Fault::Kill(&[0]),
    Fault::Freeze(1),
    Fault::Database(&["stop -m immediate", "start"]),
    Fault::Kill(&[1]),
    Fault::Database(&["restart -m fast"]),
    Fault::Kill(&[0, 1]),
    Fault::Freeze(0),
];

/// Takes the replicas in turn, gives up on a silent one, and loses every eleventh reply.
#[derive(Default)]
struct Balancer {
    replicas: RwLock<[Option<String>; 2]>,
    connections: AtomicUsize,
    replies: AtomicUsize,
}

impl Network for Balancer {
    fn connect(&self) -> Option<TcpStream> {
        // Held while connecting, since a dead replica's port may go to another test's server.
        let replicas = self.replicas.read().unwrap();
        let replica = replicas[self.connections.fetch_add(1, SeqCst) % 2].as_ref()?;
        let stream = TcpStream::connect(replica).ok()?;
        stream.set_read_timeout(Some(Duration::from_secs(3))).ok()?;
        Some(stream)
    }

    fn delivers(&self) -> bool {
        self.replies.fetch_add(1, SeqCst) % 11 != 10
    }
}

/// Paces the workers, so that every fault meets a full load however fast the machine is.
#[derive(Default)]
struct Fleet {
    asks_allowed: AtomicUsize,
    asks: AtomicUsize,
    results: AtomicUsize,
    replays: AtomicUsize,
    unavailable: AtomicUsize,
}

/// A trial as its worker got it, and the result that was acknowledged, unless the worker vanished.
struct Run {
    worker: String,
    trial: Value,
    result: Option<f64>,
}

impl Fleet {
    /// Does what a client should: the same request under the same key, until there is an answer.
    fn persist(&self, study: &Study, path: &str, key: &str, body: Value) -> Response {
        let (client, start) = (study.with("Idempotency-Key", key), Instant::now());
        loop {
            match client.try_send("POST", path, body.to_string().as_bytes()) {
                Ok(response) if matches!(response.status, 429 | 503) => {
                    assert!(response.header("retry-after").is_some());
                    self.unavailable.fetch_add(usize::from(response.status == 503), SeqCst);
                }
                Ok(response) => {
                    let replayed = response.header("idempotent-replayed").is_some();
                    self.replays.fetch_add(usize::from(replayed), SeqCst);
                    return response;
                }
                Err(_) => {}
            }
            assert!(start.elapsed().as_secs() < 120, "{path} is stuck");
            sleep(Duration::from_millis(100));
        }
    }

    fn work(&self, index: usize, balancer: &Client) -> Vec<Run> {
        let (study, copies) = (balancer.study("s"), balancer.study("copies"));
        let (worker, mut runs) = (format!("worker-{index}"), Vec::new());
        loop {
            let ticket = self.asks.fetch_add(1, SeqCst);
            while ticket >= self.asks_allowed.load(SeqCst) {
                sleep(Duration::from_millis(20));
            }
            let vanishes = ticket % 50 == 7;
            let ask =
                json!({"worker": worker, "lease_seconds": if vanishes { 0.5 } else { 600.0 }});
            let answer = self.persist(&study, "/suggest", &format!("ask {ticket}"), ask);
            if answer.status == 409 {
                answer.refused(409, "budget_reached", "budget");
                return runs;
            }
            let trial = answer.ok()["trials"][0].take();
            let result = (!vanishes).then(|| objective(&trial));
            if let Some(value) = result {
                let tell = json!({"trial": trial["id"], "value": value});
                self.persist(&study, "/observe", &format!("tell {ticket}"), tell).ok();
                // Nothing but its idempotency key keeps a result from elsewhere from counting twice.
                let copy = json!({"parameters": {"x": 0.5}, "value": trial["id"]});
                self.persist(&copies, "/observe", &format!("copy {ticket}"), copy).ok();
                self.results.fetch_add(1, SeqCst);
            }
            runs.push(Run { worker: worker.clone(), trial, result });
        }
    }

    fn wait_for(&self, results: usize) {
        eventually("the workers make progress", || self.results.load(SeqCst) >= results);
    }
}

/// Lets the workers run to the end, after a failure too.
struct Release<'a>(&'a Fleet);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.asks_allowed.store(usize::MAX, SeqCst);
    }
}

fn objective(trial: &Value) -> f64 {
    let optimum = [("a", 3.0), ("b", 6.0), ("c", 1.0), ("d", 8.0)];
    optimum.iter().map(|(name, best)| (setting(trial, name) - best).powi(2)).sum()
}

#[test]
fn nothing_is_lost_or_run_twice() {
    run_through_faults(&mut OwnPostgres::start());
}

#[test]
fn nothing_is_lost_or_run_twice_behind_pgbouncer() {
    let mut postgres = OwnPostgres::start();
    // By default it would stay away from a restarted server for 15 s.
    let pooler = postgres.pooler(&format!("{TRANSACTION_MODE}\nserver_login_retry = 1"));
    postgres.database.url = pooler.url.clone();
    run_through_faults(&mut postgres);
}

/// Each replica that is killed starts again while the workers keep the other one busy.
fn run_through_faults(postgres: &mut OwnPostgres) {
    let balancer = Arc::new(Balancer::default());
    let launch = |database: &Database, index: usize| {
        let server = database.serve_with(&[("ASKTELL_CONNECTIONS", "10")]);
        balancer.replicas.write().unwrap()[index] = Some(server.url.replace("http://", ""));
        server
    };
    let mut replicas = [0, 1].map(|index| launch(&postgres.database, index));
    let parameters = ["a", "b", "c", "d"].map(|name| int(name, 0, 9));
    replicas[0].create(json!({"parameters": parameters, "budget": BUDGET}));
    replicas[1].create(json!({"name": "copies"}));

    let (url, fleet) = (format!("http://{}", relay(balancer.clone())), Fleet::default());
    let runs: Vec<_> = std::thread::scope(|scope| {
        let workers =
            scope.spawn(|| at_once(WORKERS, |index| fleet.work(index, &Client::new(&url))));
        let release = Release(&fleet);
        for (stage, fault) in FAULTS.iter().enumerate() {
            let start = Instant::now();
            fleet.asks_allowed.store((stage + 1) * STAGE, SeqCst);
            fleet.wait_for((stage * STAGE + 5).saturating_sub(stage * 2));
            match fault {
                Fault::Kill(indices) => {
                    for &index in *indices {
                        balancer.replicas.write().unwrap()[index] = None;
                        replicas[index].signal("KILL");
                    }
                    for &index in *indices {
                        replicas[index] = launch(&postgres.database, index);
                    }
                }
                Fault::Freeze(index) => {
                    replicas[*index].freeze();
                    // The other replica carries the study meanwhile. The frozen one then wakes to
                    // requests that have long been answered.
                    fleet.asks_allowed.fetch_add(STAGE / 2, SeqCst);
                    fleet.wait_for((stage + 1) * STAGE - stage * 2);
                    replicas[*index].signal("CONT");
                }
                Fault::Database(steps) => steps.iter().for_each(|step| postgres.control(step)),
            }
            println!("fault {stage} took {:?}", start.elapsed());
        }
        drop(release);
        workers.join().unwrap().into_iter().flatten().collect()
    });

    assert!(
        fleet.replays.load(SeqCst) > 0 && fleet.unavailable.load(SeqCst) > 0,
        "no fault was felt"
    );
    for replica in &replicas {
        eventually("the replica is ready", || replica.get("/readyz").status == 200);
        check(replica, &runs);
        assert!(!replica.log().contains("ERROR"));
    }
}

fn check(replica: &Server, runs: &[Run]) {
    let trials = replica.study("s").trials();
    let by_id: HashMap<_, _> = runs.iter().map(|run| (&run.trial["id"], run)).collect();
    assert_eq!(by_id.len(), runs.len(), "a trial went to two workers");
    assert_eq!(trials.len(), runs.len(), "a trial is lost, or went to nobody");
    for trial in &trials {
        let run = by_id[&trial["id"]];
        assert_eq!(trial["parameters"], run.trial["parameters"]);
        assert_eq!(trial["worker"], run.worker);
        assert_eq!(trial["values"]["loss"].as_f64(), run.result);
        assert_eq!(trial["state"], if run.result.is_some() { "completed" } else { "expired" });
    }
    let completed: Vec<_> =
        trials.into_iter().filter(|trial| trial["state"] == "completed").collect();
    assert_eq!((completed.len(), distinct(&completed)), (BUDGET, BUDGET));
    assert_eq!(replica.study("s").counts()["completed"], BUDGET);

    let copies = replica.study("copies").trials();
    let mut copied: Vec<_> =
        copies.iter().map(|copy| number(&copy["values"]["loss"]) as u64).collect();
    copied.sort_unstable();
    assert_eq!(copied, ids(&completed));
}
