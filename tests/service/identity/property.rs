//! Random deletes, recreations, edits, restores, resent files and late workers.
//!
//! Each result is a function of the `x` that it was measured at, so a stored trial shows at a glance
//! whether its result is its own.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::lab::{cell, save, upload, worksheet};

on_both_databases!(no_result_belongs_to_other_parameters);

fn measure(x: f64) -> f64 {
    1000.0 * x * x + 7.0
}

struct Lab<'a> {
    database: &'a Database,
    replicas: &'a [Server],
    name: String,
    rng: Xoshiro256PlusPlus,
    /// Trials with a worker, and whether the worker sends tickets.
    running: Vec<(Value, bool)>,
    /// Results that a client may send again.
    told: Vec<Value>,
    worksheets: Vec<String>,
    /// A file of past data that keeps growing.
    notebook: Vec<f64>,
    exports: Vec<String>,
    has_backup: bool,
    /// How many late results were stored, and how many refused.
    outcomes: [usize; 2],
}

impl Lab<'_> {
    fn study(&mut self) -> Study {
        self.replicas.choose(&mut self.rng).unwrap().study(&self.name)
    }

    fn create(&mut self) {
        // Two seeds, so that some studies hand out the very same points.
        self.replicas[0].create(json!({"name": self.name, "seed": self.rng.random_range(0..2)}));
    }

    fn note(&mut self, reply: &Response) {
        assert!(reply.status < 500, "{}", reply.text);
        self.outcomes[usize::from(reply.status != 200)] += 1;
    }

    fn step(&mut self) {
        let study = self.study();
        match self.rng.random_range(0..100) {
            0..22 => self.running.push((study.ask(), self.rng.random())),
            22..42 if !self.running.is_empty() => {
                let (trial, has_ticket) =
                    self.running.swap_remove(self.rng.random_range(..self.running.len()));
                let result = ticketed(&trial, measure(setting(&trial, "x")));
                let bare = json!({"trial": trial["id"], "value": result["value"]});
                self.note(&study.post("/observe", if has_ticket { result.clone() } else { bare }));
                self.told.push(result);
            }
            42..46 if let Some(result) = self.told.choose(&mut self.rng).cloned() => {
                self.note(&study.post("/observe", result));
            }
            46..54 => self.print(&study),
            54..68 if let Some(file) = self.worksheets.choose(&mut self.rng).cloned() => {
                self.note(&upload(&study, file));
            }
            68..76 => self.send_notebook(&study),
            76..81 => {
                let max = self.rng.random_range(0.5..2.0);
                study.patch("", json!({"parameters": [float("x", 0.0, max)]})).ok();
            }
            81..87 => {
                delete(&study);
                self.create();
            }
            87..90 => {
                self.exports.push(study.get("/export").text);
                self.worksheets.push(study.get("/trials?format=csv").text);
            }
            90..94 if let Some(export) = self.exports.choose(&mut self.rng) => {
                delete(&study);
                study.send("POST", "/import", export).expect(201);
            }
            94..97 => {
                back_up(self.database);
                self.has_backup = true;
            }
            97.. if self.has_backup => {
                restore(self.database);
                // Only a ticket tells a lost id from the same one issued again.
                self.running.iter_mut().for_each(|(_, has_ticket)| *has_ticket = true);
            }
            _ => {}
        }
    }

    /// A worksheet, filled in, sometimes with a replicate and sometimes without its tickets.
    fn print(&mut self, study: &Study) {
        let mut rows = worksheet(study, json!({"count": 3}));
        for row in 1..rows.len() {
            let x: f64 = cell(&mut rows, row, "x").parse().unwrap();
            *cell(&mut rows, row, "loss") = measure(x).to_string();
        }
        if self.rng.random_bool(0.3) {
            rows.push([&[String::new()], &rows[1][1..]].concat());
        }
        if self.rng.random_bool(0.3) {
            rows.iter_mut().for_each(|row| row.truncate(3));
        }
        self.worksheets.push(save(&rows, b','));
    }

    fn send_notebook(&mut self, study: &Study) {
        // Beyond any bound, so that no suggestion is one of them.
        self.notebook
            .extend(self.rng.random_bool(0.6).then(|| f64::from(self.rng.random_range(3..6))));
        let rows = self.notebook.iter().map(|x| format!("{x},{}\n", measure(*x)));
        let reply = upload(study, format!("x,loss\n{}", rows.collect::<String>()));
        // What came by way of a CSV export may have been these rows, or replicates of them.
        let trials = study.trials();
        let mut held: Vec<_> = trials.iter().filter(|trial| setting(trial, "x") >= 3.0).collect();
        if held.iter().all(|trial| trial["key"].is_null()) {
            reply.ok();
            held.sort_by_key(|trial| trial["id"].as_u64());
            let held: Vec<_> = held.iter().map(|trial| setting(trial, "x")).collect();
            assert_eq!(held, self.notebook, "each row counts exactly once");
        }
    }

    fn check(&mut self) {
        for trial in self.study().trials().iter().filter(|trial| trial["state"] == "completed") {
            assert_eq!(number(&trial["values"]["loss"]), measure(setting(trial, "x")), "{trial}");
            // No sheet here departs from its plan, so a departure is another trial's recipe.
            assert!(trial["suggested"].is_null(), "{trial}");
        }
    }
}

fn no_result_belongs_to_other_parameters(database: &Database) {
    let replicas = [database.serve(), database.serve()];
    let mut totals = [0; 2];
    for seed in 0..6 {
        let mut lab = Lab {
            database,
            replicas: &replicas,
            name: format!("seed-{seed}"),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            running: Vec::new(),
            told: Vec::new(),
            worksheets: Vec::new(),
            notebook: Vec::new(),
            exports: Vec::new(),
            has_backup: false,
            outcomes: [0; 2],
        };
        lab.create();
        for _ in 0..150 {
            lab.step();
            lab.check();
        }
        totals = [totals[0] + lab.outcomes[0], totals[1] + lab.outcomes[1]];
    }
    assert!(totals.iter().all(|count| *count > 50), "stored and refused: {totals:?}");
}
