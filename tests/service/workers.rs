//! Many workers and several replicas on one study.

use crate::harness::*;

on_both_databases!(
    replicas_take_turns_and_one_restarts,
    replicas_suggest_what_one_server_would,
    eight_servers_start_at_once_and_drain_a_queue,
    every_worker_may_create_and_queue_on_start,
    a_budget_is_met_exactly_across_replicas,
    racing_replicas_share_out_a_finite_space,
    five_hundred_clients_queue_for_ten_connections,
    a_long_fit_holds_up_neither_results_nor_other_studies,
);

fn grid() -> Value {
    json!([int("a", 0, 9), int("b", 0, 9), int("c", 0, 9)])
}

fn bowl(trial: &Value) -> f64 {
    ["a", "b", "c"].iter().map(|name| (setting(trial, name) - 3.0).powi(2)).sum()
}

/// Asks and tells until the study is over.
fn work(study: &Study, count: usize) -> Vec<Value> {
    let mut done = Vec::new();
    loop {
        let response = study.post("/suggest", json!({"count": count}));
        if response.status == 409 {
            return done;
        }
        done.extend(
            list(&response.ok()["trials"]).iter().map(|trial| study.tell(trial, bowl(trial))),
        );
    }
}

fn replicas_take_turns_and_one_restarts(database: &Database) {
    let mut replicas = [database.serve(), database.serve()];
    replicas[0].create(json!({"parameters": grid()}));
    let mut told = Vec::new();
    for round in 0..24 {
        let trial = replicas[round % 2].study("s").ask();
        if round == 11 {
            replicas[1] = database.serve();
        }
        told.push(replicas[round / 2 % 2].study("s").tell(&trial, bowl(&trial)));
    }
    assert_eq!(distinct(&told), 24);
    replicas.iter().for_each(|replica| assert_eq!(replica.study("s").trials(), told));
}

/// This also shows that an ask is informed by a result that another replica has just taken.
fn replicas_suggest_what_one_server_would(database: &Database) {
    let (one, mut other) = (database.serve(), database.serve());
    let objective = |trial: &Value| (7.0 * setting(trial, "x")).sin();
    let alone = one.create(json!({"name": "alone"})).optimise(14, objective);
    one.create(json!({}));
    for (round, expected) in alone.iter().enumerate() {
        if round == 12 {
            other = database.serve();
        }
        let (asker, teller) = match round {
            ..8 => (&one, &one),
            8..11 => (&one, &other),
            _ => (&other, &one),
        };
        let trial = asker.study("s").ask();
        assert_eq!(trial["parameters"], expected["parameters"], "round {round}");
        teller.study("s").tell(&trial, objective(&trial));
        // Reads must not change what follows.
        teller.study("s").best();
    }
}

fn eight_servers_start_at_once_and_drain_a_queue(database: &Database) {
    let servers = at_once(8, |_| database.serve());
    let points: Vec<_> =
        (0..20).map(|i| json!({"parameters": {"a": i % 10, "b": i / 10, "c": 0}})).collect();
    let study = servers[0].create(json!({"parameters": grid(), "budget": 20}));
    study.post("/trials", json!({"trials": points})).expect(201);
    let trials = at_once(8, |index| work(&servers[index].study("s"), 1)).concat();
    assert_eq!((trials.len(), distinct(&trials)), (20, 20));
    assert!(trials.iter().all(|trial| trial["source"] == "queued"));
}

fn every_worker_may_create_and_queue_on_start(database: &Database) {
    let servers = [database.serve(), database.serve()];
    let statuses = at_once(30, |index| {
        let server = &servers[index % 2];
        let created = server.post("/v1/studies", Study::definition(json!({"seed": null})));
        let queued =
            server.study("s").post("/trials", json!({"parameters": {"x": 0.5}, "key": "default"}));
        [created.status, queued.status]
    });
    for call in 0..2 {
        let count = |status| statuses.iter().filter(|pair| pair[call] == status).count();
        assert_eq!((count(201), count(200)), (1, 29));
    }
    assert_eq!(list(&servers[0].get("/v1/studies").ok()["studies"]).len(), 1);
    assert_eq!(servers[1].study("s").trials().len(), 1);
}

fn a_budget_is_met_exactly_across_replicas(database: &Database) {
    let servers = [database.serve(), database.serve()];
    let study = servers[0].create(json!({"parameters": grid(), "budget": 101}));
    let trials = at_once(16, |index| work(&servers[index % 2].study("s"), 1 + index % 3)).concat();
    let mut numbers = ids(&trials);
    numbers.sort();
    assert_eq!(numbers, (1..=101).collect::<Vec<_>>());
    assert_eq!(distinct(&trials), 101);
    assert_eq!(study.counts()["completed"], 101);
}

fn racing_replicas_share_out_a_finite_space(database: &Database) {
    let servers = at_once(3, |_| database.serve());
    servers[0].create(json!({"parameters": [int("a", 0, 3), int("b", 0, 3), int("c", 0, 3)]}));
    let trials = at_once(12, |index| work(&servers[index % 3].study("s"), 1 + index % 4)).concat();
    assert_eq!((trials.len(), distinct(&trials)), (64, 64));
}

fn five_hundred_clients_queue_for_ten_connections(database: &Database) {
    let server = database.serve_with(&[("ASKTELL_CONNECTIONS", "10")]);
    let study = server.create(json!({"parameters": grid()}));
    let trials = at_once(500, |_| {
        let trial = study.ask();
        study.tell(&trial, bowl(&trial));
        study.trial(trial["id"].as_u64().unwrap())
    });
    assert_eq!(distinct(&trials), 500);
    assert_eq!(study.counts()["completed"], 500);
}

fn a_long_fit_holds_up_neither_results_nor_other_studies(database: &Database) {
    let server = database.serve();
    let names: Vec<_> = (0..20).map(|i| format!("x{i}")).collect();
    let parameters: Vec<_> = names.iter().map(|name| float(name, 0.0, 1.0)).collect();
    let heavy = server.create(json!({"name": "heavy", "parameters": parameters}));
    let start = heavy.suggest(json!({"count": 300}));
    let height =
        |trial: &Value| names.iter().map(|name| (3.0 * setting(trial, name)).sin()).sum::<f64>();
    let rows: Vec<_> = start[1..]
        .iter()
        .map(|trial| json!({"trial": trial["id"], "value": height(trial)}))
        .collect();
    heavy.post("/observe", json!({"observations": rows})).ok();
    let light = server.create(json!({}));

    // This ask would take the whole allowance for model work. It ends when the server is killed.
    let asker = heavy.clone();
    std::thread::spawn(move || drop(asker.try_send("POST", "/suggest", br#"{"count": 1000}"#)));
    std::thread::sleep(std::time::Duration::from_millis(100));
    heavy.tell(&start[0], height(&start[0]));
    light.optimise(3, |trial| setting(trial, "x"));
    assert_eq!(heavy.counts()["pending"], 0, "the long ask should not have finished yet");
}
