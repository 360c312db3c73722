//! A task as a study in the core: the only file that calls the optimiser.

use std::time::{Duration, Instant};

use asktell_core::strategy::Constants;
use asktell_core::{
    Ask, Call, Definition, History, Outcome, Point, Problem, Settings, Strategy, Suggestion,
    WarmStart,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::axis;
use crate::task::Task;

#[derive(Clone)]
pub struct Method {
    pub strategy: Strategy,
    pub constants: Constants,
}

pub struct Study<'a> {
    task: &'a Task,
    problem: Problem,
    history: History,
    memory: WarmStart,
    candidates: Option<Vec<Point>>,
    trials: u64,
    /// Time spent in `suggest`, and the number of calls.
    pub thinking: Duration,
    pub asks: usize,
}

pub struct Trial {
    pub id: u64,
    pub x: Vec<f64>,
    pub suggestion: Suggestion,
}

fn parse<T: DeserializeOwned>(document: Value) -> Result<T, String> {
    serde_json::from_value(document).map_err(|error| error.to_string())
}

fn definition(task: &Task, seed: u64, strategy: &Strategy) -> Result<Definition, String> {
    let objective = |i| json!({"name": format!("f{i}"), "goal": "minimize", "threshold": task.reference.get(i)});
    let names: Vec<String> = (0..task.axes.len()).map(axis::name).collect();
    Ok(Definition {
        parameters: parse(
            task.axes.iter().enumerate().map(|(i, axis)| axis.document(i)).collect(),
        )?,
        constraints: task
            .total
            .iter()
            .map(|total| format!("{} == {total}", names.join(" + ")))
            .collect(),
        objectives: parse((0..task.objectives()).map(objective).collect())?,
        outcome_constraints: (0..task.constraints).map(|i| format!("g{i} <= 0")).collect(),
        metrics: Vec::new(),
        // As in the yardstick, the optimiser is not told the budget.
        budget: None,
        seed,
        strategy: strategy.clone(),
    })
}

impl<'a> Study<'a> {
    pub fn new(task: &'a Task, seed: u64, method: &Method) -> Result<Self, String> {
        let problem = Problem::new(&definition(task, seed, &method.strategy)?);
        let problem = problem.map_err(|error| error.to_string())?.with_constants(method.constants);
        let (history, memory) = (History::new(&problem), WarmStart::default());
        let mut study = Self {
            task,
            problem,
            history,
            memory,
            candidates: None,
            trials: 0,
            thinking: Duration::ZERO,
            asks: 0,
        };
        if !task.candidates.is_empty() {
            study.candidates =
                Some(task.candidates.iter().map(|x| study.point(x)).collect::<Result<_, _>>()?);
        }
        Ok(study)
    }

    fn point(&self, x: &[f64]) -> Result<Point, String> {
        let active =
            self.task.axes.iter().zip(x).enumerate().filter(|(_, (_, value))| !value.is_nan());
        let settings: Settings =
            active.map(|(i, (axis, &value))| (axis::name(i), axis.write(value))).collect();
        self.problem.space().read_legal(&settings).map_err(|error| error.to_string())
    }

    /// Exactly `count` new pending trials: no task's budget exhausts its space.
    pub fn ask(&mut self, count: usize) -> Result<Vec<Trial>, String> {
        let asks = [Ask { count, candidates: self.candidates.clone(), ..Ask::default() }];
        let call = Call {
            serial: self.trials,
            attempt: 0,
            issued: self.trials,
            also_pending: &[],
            models: &Default::default(),
            out_of_time: &|| false,
        };
        let started = Instant::now();
        let mut answers =
            asktell_core::suggest(&self.problem, &self.history, &mut self.memory, &asks, &call);
        self.thinking += started.elapsed();
        self.asks += 1;
        let suggestions = answers.remove(0).map_err(|error| error.to_string())?;
        if suggestions.len() != count {
            return Err(format!(
                "asked for {count} after {} trials and got {}",
                self.trials,
                suggestions.len()
            ));
        }
        suggestions.into_iter().map(|suggestion| self.open(suggestion)).collect()
    }

    fn open(&mut self, suggestion: Suggestion) -> Result<Trial, String> {
        let settings = self.problem.space().write(&suggestion.point);
        if !self.problem.space().is_legal(&suggestion.point) {
            return Err(format!("illegal suggestion {}", Value::Object(settings)));
        }
        self.trials += 1;
        self.history.set(&self.problem, self.trials, suggestion.point.clone(), Outcome::Pending);
        let x =
            (0..self.task.axes.len()).map(|i| axis::read(settings.get(&axis::name(i)))).collect();
        Ok(Trial { id: self.trials, x, suggestion })
    }

    pub fn tell(&mut self, trial: &Trial, values: Vec<f64>) {
        self.history.set(&self.problem, trial.id, trial.suggestion.point.clone(), outcome(values));
    }

    /// Adds a result from elsewhere.
    pub fn load(&mut self, x: &[f64]) -> Result<(), String> {
        let point = self.point(x)?;
        self.trials += 1;
        self.history.set(&self.problem, self.trials, point, outcome((self.task.evaluate)(x)));
        Ok(())
    }
}

fn outcome(values: Vec<f64>) -> Outcome {
    if values[0].is_nan() {
        Outcome::Failed
    } else {
        Outcome::Completed { values, stderr: Vec::new() }
    }
}

impl Trial {
    /// Where the point came from, and what the model expected of each metric.
    pub fn origin(&self) -> String {
        let predictions = self.suggestion.predictions.iter().flatten();
        let predictions: Vec<String> =
            predictions.map(|p| format!("{:.4e}±{:.1e}", p.mean, p.sd)).collect();
        format!("{:?} [{}]", self.suggestion.source, predictions.join(", "))
    }
}
