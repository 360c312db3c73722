//! Each named method beats random search on the kind of problem that it is for.

use std::f64::consts::PI;

use crate::harness::*;

on_both_databases!(a_combination_that_makes_no_sense_says_why, a_sampled_model_survives_a_restart);

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((bits ^ bits >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (2.0 * PI * self.uniform()).cos()
    }

    fn point(&mut self, width: usize) -> Vec<f64> {
        (0..width).map(|_| self.uniform()).collect()
    }
}

/// A function on the unit cube whose least value is 0, and how it is searched.
#[derive(Clone, Copy)]
struct Task {
    loss: fn(&[f64]) -> f64,
    width: usize,
    noise: f64,
    /// Random results that the study starts with.
    loaded: usize,
    rounds: usize,
    batch: usize,
    seeds: u64,
}

fn branin(x: &[f64]) -> f64 {
    let (a, b) = (15.0 * x[0] - 5.0, 15.0 * x[1]);
    let valley = b - 5.1 / (4.0 * PI * PI) * a * a + 5.0 / PI * a - 6.0;
    valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * (a.cos() + 1.0)
}

/// A bowl with ripples, off the centre.
fn rippled(x: &[f64]) -> f64 {
    let offsets = x.iter().enumerate().map(|(k, x)| x - 0.5 - 0.3 * (1.0 + 2.0 * k as f64).sin());
    offsets.map(|offset| offset * offset + 0.05 * (4.0 * offset).sin().powi(2)).sum()
}

/// Twenty valleys, each across its own two parameters.
fn valleys(x: &[f64]) -> f64 {
    rippled(x)
        + x.chunks(2)
            .enumerate()
            .map(|(pair, x)| {
                let centre = |k: usize| 0.3 * (1.0 + 2.0 * (2 * pair + k) as f64).sin();
                0.5 * (x[0] - centre(0) - x[1] + centre(1)).powi(2)
            })
            .sum::<f64>()
}

const PLAIN: Task =
    Task { loss: rippled, width: 4, noise: 0.0, loaded: 0, rounds: 8, batch: 4, seeds: 3 };
const HIDDEN: Task =
    Task { loss: |x| branin(&[x[17], x[62]]), width: 100, rounds: 20, batch: 3, ..PLAIN };

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value.max(1e-4).ln()).sum::<f64>() / count).exp()
}

impl Task {
    fn measure(&self, x: &[f64], dice: &mut Dice) -> f64 {
        (self.loss)(x) + self.noise * dice.normal()
    }

    fn point(&self, trial: &Value) -> Vec<f64> {
        (0..self.width).map(|k| setting(trial, &format!("x{k}"))).collect()
    }

    /// The true loss of the point that was measured best among as many random ones.
    fn random_regret(&self, seed: u64) -> f64 {
        let mut dice = Dice(seed);
        let results = (0..self.loaded + self.rounds * self.batch).map(|_| {
            let x = dice.point(self.width);
            (self.measure(&x, &mut dice), (self.loss)(&x))
        });
        results.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
    }

    /// The true loss of the best trial, or under noise of the recommended one.
    fn regret(&self, server: &Server, strategy: &Value, seed: u64) -> f64 {
        let names = || (0..self.width).map(|k| format!("x{k}"));
        let parameters: Vec<Value> = names().map(|name| float(&name, 0.0, 1.0)).collect();
        let fields = json!({"name": format!("s{seed}"), "parameters": parameters, "strategy": strategy, "seed": seed, "budget": self.loaded + self.rounds * self.batch});
        let (study, mut dice) = (server.create(fields), Dice(seed));
        if self.loaded > 0 {
            study.load((0..self.loaded).map(|_| {
                let x = dice.point(self.width);
                (names().zip(x.iter().copied()).collect(), self.measure(&x, &mut dice))
            }));
        }
        for _ in 0..self.rounds {
            let trials = study.suggest(json!({"count": self.batch}));
            assert!(trials.iter().all(|trial| trial["source"] != "fallback"));
            let observe = |trial: &Value| json!({"trial": trial["id"], "value": self.measure(&self.point(trial), &mut dice)});
            study
                .post(
                    "/observe",
                    json!({"observations": Vec::from_iter(trials.iter().map(observe))}),
                )
                .ok();
        }
        let best = study.get("/best").ok();
        (self.loss)(&self.point(&best[if self.noise > 0.0 { "recommended" } else { "trials" }][0]))
    }

    /// The store plays no part in how well a method searches, so one database will do.
    fn is_won_by(&self, strategy: Value, factor: f64) {
        let database = Database::sqlite();
        let server = database.serve();
        let regrets: Vec<f64> =
            (0..self.seeds).map(|seed| self.regret(&server, &strategy, seed)).collect();
        let random = geometric_mean((0..50u32).map(|seed| self.random_regret(seed.into())));
        let own = geometric_mean(regrets.iter().copied());
        println!("{strategy}: {own:.4} from {regrets:.4?}, against {random:.4} for random search");
        assert!(own * factor < random);
    }
}

#[test]
fn thompson_wins_in_batches() {
    PLAIN.is_won_by(json!({"acquisition": "thompson"}), 5.0);
}

#[test]
fn qei_wins_in_batches() {
    PLAIN.is_won_by(json!({"batch": "qei"}), 5.0);
}

#[test]
fn cmaes_wins() {
    PLAIN.is_won_by(json!({"optimizer": "cmaes"}), 5.0);
}

#[test]
fn a_falling_kappa_wins() {
    PLAIN.is_won_by(json!({"kappa": {"from": 3, "to": 0.5}}), 5.0);
}

#[test]
fn maximum_likelihood_wins() {
    PLAIN.is_won_by(json!({"inference": "mle"}), 5.0);
}

#[test]
fn a_sum_of_kernels_wins() {
    let parts =
        [["x0", "x1"], ["x2", "x3"]].map(|names| json!({"type": "matern52", "parameters": names}));
    PLAIN.is_won_by(json!({"kernel": {"sum": parts}}), 5.0);
}

#[test]
fn kg_wins_under_heavy_noise() {
    // The noise is about as large as the function's own spread.
    Task { noise: 0.25, rounds: 60, batch: 1, seeds: 4, ..PLAIN }
        .is_won_by(json!({"acquisition": "kg"}), 2.0);
}

#[test]
fn mcmc_wins_on_branin_in_100_dimensions() {
    Task { seeds: 2, rounds: 12, batch: 4, ..HIDDEN }.is_won_by(json!({"inference": "mcmc"}), 3.0);
}

#[test]
fn rembo_wins_on_branin_in_100_dimensions() {
    Task { seeds: 5, ..HIDDEN }.is_won_by(json!({"model": "rembo"}), 2.0);
}

#[test]
fn alebo_wins_on_branin_in_100_dimensions() {
    HIDDEN.is_won_by(json!({"model": "alebo"}), 3.0);
}

#[test]
fn a_deep_kernel_wins_on_branin_in_100_dimensions() {
    Task { seeds: 6, ..HIDDEN }.is_won_by(json!({"model": "deep_kernel"}), 2.0);
}

#[test]
fn an_additive_model_wins_on_small_terms_in_40_dimensions() {
    let task = Task { loss: valleys, width: 40, rounds: 15, batch: 10, seeds: 1, ..PLAIN };
    task.is_won_by(json!({"model": "additive"}), 2.0);
}

const LARGE: Task =
    Task { width: 6, noise: 0.1, loaded: 10_000, rounds: 2, batch: 4, seeds: 2, ..PLAIN };

#[test]
fn the_default_wins_at_10_000_results() {
    LARGE.is_won_by(json!({}), 3.0);
}

#[test]
fn a_sparse_model_wins_at_10_000_results() {
    LARGE.is_won_by(json!({"model": "sparse"}), 3.0);
}

#[test]
fn random_features_win_at_10_000_results() {
    LARGE.is_won_by(json!({"model": "random_features"}), 3.0);
}

fn a_combination_that_makes_no_sense_says_why(database: &Database) {
    let server = database.serve();
    let strategy = json!({"acquisition": "thompson", "batch": "qei"});
    let refused = server.post("/v1/studies", Study::definition(json!({"strategy": strategy})));
    let problem = refused.refused(422, "invalid", "needs one objective and the acquisition `ei`");
    assert_eq!(problem["errors"][0]["path"], "strategy.batch");
    let study = server.create(json!({}));
    study.post("/suggest", json!({"strategy": strategy})).refused(422, "invalid", "`qei`");
}

fn a_sampled_model_survives_a_restart(database: &Database) {
    let fields = |name: &str| json!({"name": name, "strategy": {"inference": "mcmc", "acquisition": "thompson"}});
    let run = |study: Study, rounds: usize| {
        let trials = study.optimise(rounds, |trial| (7.0 * setting(trial, "x")).sin());
        setting(&trials[rounds - 1], "x")
    };
    let server = database.serve();
    let unbroken = run(server.create(fields("unbroken")), 9);
    run(server.create(fields("broken")), 7);
    drop(server);
    assert_eq!(run(database.serve().study("broken"), 2), unbroken);
}
