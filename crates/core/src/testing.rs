//! What this crate's tests share: a study run in process, and a check of gradients.

use serde_json::{Value, json};

use crate::acquisition::AcquisitionContext;
use crate::model::FantasyModels;
use crate::{
    Ask, Call, History, ModelCache, Outcome, Point, Problem, Suggestion, WarmStart, suggest,
};

/// Panics unless `gradient` is that of `f` at `x`, by central differences.
pub fn assert_gradient(
    mut f: impl FnMut(&[f64]) -> f64,
    x: &[f64],
    gradient: &[f64],
    coordinates: impl IntoIterator<Item = usize>,
) {
    const STEP: f64 = 1e-5;
    for k in coordinates {
        let mut at = |step: f64| {
            let mut moved = x.to_vec();
            moved[k] += step;
            f(&moved)
        };
        let slope = (at(STEP) - at(-STEP)) / (2.0 * STEP);
        assert!(
            (slope - gradient[k]).abs() <= 2e-4 * (1.0 + slope.abs()),
            "coordinate {k}: {} is not {slope}",
            gradient[k]
        );
    }
}

pub struct Study {
    pub problem: Problem,
    pub history: History,
    pub warm_start: WarmStart,
    pub cache: ModelCache,
    serial: u64,
}

impl Study {
    /// Maximises `y` over `dimension` floats in 0..1, unless `fields` say otherwise.
    pub fn new(dimension: usize, fields: Value) -> Self {
        let parameters: Vec<Value> = (0..dimension)
            .map(|i| json!({"name": format!("x{i}"), "type": "float", "min": 0, "max": 1}))
            .collect();
        let mut definition =
            json!({"parameters": parameters, "objectives": [{"name": "y", "goal": "maximize"}]});
        definition.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let problem = Problem::new(&serde_json::from_value(definition).unwrap()).unwrap();
        Self {
            history: History::new(&problem),
            problem,
            warm_start: WarmStart::default(),
            cache: ModelCache::default(),
            serial: 0,
        }
    }

    pub fn ask(&mut self, count: usize) -> Vec<Suggestion> {
        self.serve(Ask { count, ..Ask::default() })
    }

    pub fn serve(&mut self, ask: Ask) -> Vec<Suggestion> {
        let call = Call {
            serial: self.serial,
            attempt: 0,
            issued: self.serial,
            also_pending: &[],
            models: &self.cache,
            out_of_time: &|| false,
        };
        suggest(&self.problem, &self.history, &mut self.warm_start, &[ask], &call)
            .remove(0)
            .unwrap()
    }

    /// Adds a trial, and returns its id.
    pub fn add(&mut self, point: Point, outcome: Outcome) -> u64 {
        self.serial += 1;
        self.history.set(&self.problem, self.serial, point, outcome);
        self.serial
    }

    /// Adds a result; none at all is a failure.
    pub fn tell(&mut self, point: Point, values: Vec<f64>) -> u64 {
        self.add(
            point,
            if values.is_empty() {
                Outcome::Failed
            } else {
                Outcome::Completed { values, stderr: Vec::new() }
            },
        )
    }

    /// Adds results at the first `count` points of a Sobol design.
    pub fn fill(&mut self, count: usize, mut f: impl FnMut(&[f64]) -> Vec<f64>) {
        let region = self.problem.space().region(&Default::default()).unwrap();
        for point in region.design(crate::Design::Sobol, self.problem.seed, 0, count, count) {
            let values = f(point.values());
            self.tell(point, values);
        }
    }

    /// Asks and tells `rounds` batches, and returns all the points.
    pub fn run(
        &mut self,
        rounds: usize,
        batch: usize,
        mut f: impl FnMut(&[f64]) -> Vec<f64>,
    ) -> Vec<Vec<f64>> {
        let mut points = Vec::new();
        for _ in 0..rounds {
            for Suggestion { point, .. } in self.ask(batch) {
                points.push(point.values().to_vec());
                let values = f(point.values());
                self.tell(point, values);
            }
        }
        points
    }

    pub fn recommended(&self) -> Vec<(u64, Vec<Option<crate::Prediction>>)> {
        let issued = self.history.len() as u64;
        crate::insight::Insight::new(
            &self.problem,
            &self.history,
            &self.warm_start,
            &Default::default(),
            issued,
        )
        .recommend()
    }

    pub fn models(&self) -> FantasyModels<'_> {
        let fitted =
            self.cache.fit(&self.problem, &self.history, &mut self.warm_start.clone(), &|| false);
        FantasyModels::new(&self.problem, &self.history, fitted)
    }
}

/// For the study's own plan, at its start.
pub fn context<'a>(models: &'a FantasyModels, penalized: &'a [Vec<f64>]) -> AcquisitionContext<'a> {
    AcquisitionContext {
        models,
        plan: models.problem.plan(),
        scalarized: None,
        penalized,
        progress: 0.0,
    }
}
