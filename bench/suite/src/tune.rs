//! The `tune` command: learns the search's constants from the suite, by stochastic approximation
//! with simultaneous perturbations (Spall, 1992).
//!
//! Each problem is run twice on one seed, with every constant a step up in one run and a step down in
//! the other. So every pair says something about every constant.

use std::sync::{Mutex, PoisonError};

use asktell_core::strategy::Constants;
use serde_json::json;

use crate::arguments::Arguments;
use crate::draw::{Draw, mean};
use crate::problems::real;
use crate::record::Record;
use crate::run::{Job, chosen, in_parallel, jobs, run};
use crate::study::Method;

/// How far a constant is moved to see what it does.
enum Step {
    Add(f64),
    Times(f64),
}

const STEPS: &[(&str, Step)] = &[
    ("noise", Step::Add(1.5)),
    ("noise_sd", Step::Times(1.5)),
    ("bend", Step::Add(0.9)),
    ("bend_sd", Step::Times(1.6)),
    ("signal", Step::Add(0.9)),
    ("length", Step::Times(1.4)),
    ("length_sd", Step::Times(1.6)),
    ("spread", Step::Times(1.4)),
    ("category_spread", Step::Times(1.7)),
    ("mismatch", Step::Add(0.8)),
    ("slope", Step::Add(1.3)),
    ("bowl", Step::Add(1.5)),
    ("curvatures", Step::Add(1.3)),
    ("products", Step::Add(1.3)),
    ("ripples", Step::Add(1.3)),
    ("main_effect", Step::Add(1.0)),
    ("smooth_handicap", Step::Add(1.5)),
    ("shear_handicap", Step::Add(2.0)),
    ("wariness", Step::Times(2.5)),
    ("rim", Step::Add(0.3)),
    ("rim_relief", Step::Add(0.8)),
    ("rim_of_a_front", Step::Add(0.4)),
    ("pull", Step::Add(1.0)),
    ("switch", Step::Add(0.5)),
    ("novelty", Step::Add(0.5)),
];
/// The steps moved for each unit of difference in log regret within a pair.
const RATE: f64 = 0.008;
/// Beyond this difference, one of the pair has just found another hill.
const LARGEST_DIFFERENCE: f64 = 2.0;
/// Test functions only keep the constants from ruining them: a share of their seeds is run, and counts for less.
const TEST_FUNCTION_SHARE: f64 = 0.125;
const TEST_FUNCTION_WEIGHT: f64 = 0.4;

/// `start` after so many steps of each constant.
fn moved(start: &Constants, steps: &[f64]) -> Constants {
    let mut fields = json!(start);
    for ((name, step), count) in STEPS.iter().zip(steps) {
        let value = fields[name].as_f64().expect("each step is of a constant");
        fields[name] = json!(match step {
            Step::Add(amount) => value + count * amount,
            Step::Times(factor) => value * factor.powf(*count),
        });
    }
    serde_json::from_value(fields).expect("they are still numbers")
}

/// The later part of a run stands for the evaluations saved, and has less luck in it than the end.
fn loss(record: &Record) -> f64 {
    let count = record.curve.len();
    0.75 * record.log_regret(count * 2 / 5) + 0.25 * record.log_regret(count - 1)
}

pub fn command(words: &[String]) -> Result<(), String> {
    let options = ["groups", "seeds", "first-seed", "threads", "strategy", "constants", "data"];
    let arguments = Arguments::parse(words, &options, &[])?;
    if !arguments.has("data") {
        return Err("tune needs --data FOLDER".into());
    }
    let (mut entries, start) = (chosen(&arguments)?, arguments.method()?);
    entries.retain(|entry| entry.group != real::HELD_OUT);
    let mut jobs = jobs(&arguments, &entries)?;
    let is_due = |(entry, seed): &Job| {
        entry.is_real || Draw::new(&entry.name, *seed).chance(TEST_FUNCTION_SHARE)
    };
    jobs.retain(is_due);

    let centre = Mutex::new(vec![0.0; STEPS.len()]);
    let centre = || centre.lock().unwrap_or_else(PoisonError::into_inner);
    let pair = |&(entry, seed): &Job| {
        let mut draw = Draw::new(&format!("{} steps", entry.name), seed);
        let (at, ways) = (centre().clone(), Vec::from_iter(STEPS.iter().map(|_| draw.sign())));
        let side = |sign: f64| {
            let steps: Vec<f64> = at.iter().zip(&ways).map(|(at, way)| at + sign * way).collect();
            let method = Method { constants: moved(&start.constants, &steps), ..start.clone() };
            run(entry, seed, &method, false).map(|record| loss(&record))
        };
        let difference = (side(1.0)? - side(-1.0)?).clamp(-LARGEST_DIFFERENCE, LARGEST_DIFFERENCE);
        Ok((difference * if entry.is_real { 1.0 } else { TEST_FUNCTION_WEIGHT }, ways))
    };
    let mut path = Vec::new();
    in_parallel(&arguments, &jobs, pair, |(difference, ways): (f64, Vec<f64>)| {
        let mut centre = centre();
        centre.iter_mut().zip(ways).for_each(|(at, way)| *at -= RATE * difference * way);
        path.push(centre.clone());
        Ok(())
    })?;
    // The mean of the path's second half has far less noise than its end (Polyak and Juditsky, 1992).
    let late = &path[path.len() / 2..];
    let average = |k: usize| mean(&Vec::from_iter(late.iter().map(|steps| steps[k])));
    let steps: Vec<f64> = (0..STEPS.len()).map(average).collect();
    println!("{:#}", json!(moved(&start.constants, &steps)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_constant_is_tuned() {
        let start = json!(Constants::LEARNED);
        let after = json!(moved(&Constants::LEARNED, &[1.0; STEPS.len()]));
        for (name, value) in start.as_object().unwrap() {
            assert!(after[name].as_f64() > value.as_f64(), "{name}");
        }
    }
}
