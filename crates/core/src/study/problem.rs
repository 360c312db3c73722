//! A study's definition, checked once and turned into what the search needs.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::metric::{self, MetricSpec};
use crate::Invalid;
use crate::rules::{Bound, parse_bounds};
use crate::space::{ParameterSpec, Space};
use crate::strategy::{AskStrategy, Constants, Plan, Setting, Strategy};

const MOST_OBJECTIVES: usize = 16;
const MOST_METRICS: usize = 256;
const MOST_OUTCOME_CONSTRAINTS: usize = 1000;
const LONGEST_NAME: usize = 255;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    Minimize,
    Maximize,
    Match,
}

/// A metric to optimise.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Objective {
    pub name: String,
    pub goal: Goal,
    /// The value to come close to, for the goal `match`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<f64>,
    /// With several objectives, the worst value still of interest. For `match`, a value as far from
    /// the target on the other side is just as bad.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
}

impl Objective {
    /// A value on a scale where larger is better.
    pub fn utility(&self, value: f64) -> f64 {
        match (self.goal, self.target) {
            (Goal::Minimize, _) => -value,
            (Goal::Match, Some(target)) => -(value - target).abs(),
            _ => value,
        }
    }

    /// Refuses a range of the metric that rules out the target, or all that is of interest.
    fn check_reach(&self, (min, max): (f64, f64)) -> Result<(), Invalid> {
        let (field, value) = match (self.goal, self.target, self.threshold) {
            (_, Some(target), _) if !(min..=max).contains(&target) => ("target", target),
            (Goal::Maximize, _, Some(threshold)) if threshold >= max => ("threshold", threshold),
            (Goal::Minimize, _, Some(threshold)) if threshold <= min => ("threshold", threshold),
            _ => return Ok(()),
        };
        let verb = if field == "target" { "meets" } else { "beats" };
        let name = &self.name;
        Err(Invalid::new("", format!("no `{name}` in this range {verb} its {field} of {value}")))
    }

    fn check(&self, alone: bool) -> Result<(), Invalid> {
        match (self.goal, self.target, self.threshold) {
            (Goal::Match, None, _) => {
                Err(Invalid::new("target", "the goal `match` needs a `target`"))
            }
            (Goal::Minimize | Goal::Maximize, Some(_), _) => {
                Err(Invalid::new("target", "only the goal `match` has a target"))
            }
            (_, _, Some(_)) if alone => Err(Invalid::new(
                "threshold",
                "thresholds are for studies with several objectives; use an outcome constraint",
            )),
            (_, Some(target), Some(threshold)) if target == threshold => Err(Invalid::new(
                "threshold",
                "must differ from the target, or no result could be of interest",
            )),
            _ => Ok(()),
        }
    }
}

/// The parts of a study that shape its search.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definition {
    pub parameters: Vec<ParameterSpec>,
    pub constraints: Vec<String>,
    pub objectives: Vec<Objective>,
    pub outcome_constraints: Vec<String>,
    pub metrics: Vec<MetricSpec>,
    pub budget: Option<u64>,
    pub seed: u64,
    pub strategy: Strategy,
}

/// All the outcome constraints on one metric. The ends are inclusive and may be infinite.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub metric: usize,
    pub low: f64,
    pub high: f64,
}

impl Limit {
    pub fn holds(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    fn check_reach(&self, (min, max): (f64, f64), name: &str) -> Result<(), Invalid> {
        if self.low > max || self.high < min {
            let fault = format!("no `{name}` in this range meets its outcome constraints");
            return Err(Invalid::new("", fault));
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Problem {
    space: Space,
    objectives: Vec<Objective>,
    metrics: Vec<String>,
    ranges: Vec<(f64, f64)>,
    limits: Vec<Limit>,
    strategy: Strategy,
    plan: Plan,
    pub(crate) budget: Option<u64>,
    pub(crate) seed: u64,
}

impl Problem {
    pub fn new(definition: &Definition) -> Result<Self, Invalid> {
        let Definition { objectives, strategy, budget, .. } = definition;
        let space = Space::new(&definition.parameters, &definition.constraints)?;
        let mut metrics = objective_names(objectives, &space)?;
        let limits = limits(&definition.outcome_constraints, &mut metrics, &space)?;
        let ranges = metric::ranges(&definition.metrics, &metrics, |metric, range| {
            objectives.get(metric).map_or(Ok(()), |objective| objective.check_reach(range))?;
            let limit = limits.iter().find(|limit| limit.metric == metric);
            limit.map_or(Ok(()), |limit| limit.check_reach(range, &metrics[metric]))
        })?;
        let plan = Plan::resolve(
            strategy,
            &Setting { space: &space, objectives: objectives.len(), budget: *budget },
        )?;
        Ok(Self {
            space,
            objectives: objectives.clone(),
            metrics,
            ranges,
            limits,
            strategy: strategy.clone(),
            plan,
            budget: *budget,
            seed: definition.seed,
        })
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    pub fn objectives(&self) -> &[Objective] {
        &self.objectives
    }

    /// The objectives, then the other metrics that outcome constraints name.
    pub fn metrics(&self) -> &[String] {
        &self.metrics
    }

    /// The declared `min` and `max` of a metric in the user's units, infinite where there is none.
    pub fn range(&self, metric: usize) -> (f64, f64) {
        self.ranges[metric]
    }

    pub fn limits(&self) -> &[Limit] {
        &self.limits
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// For benchmarks that learn them.
    pub fn with_constants(mut self, constants: Constants) -> Self {
        self.plan.constants = constants;
        self
    }

    pub(crate) fn plan_for(&self, ask: &AskStrategy) -> Result<Plan, Invalid> {
        let setting =
            Setting { space: &self.space, objectives: self.objectives.len(), budget: self.budget };
        let plan = Plan::resolve(&self.strategy.with(ask), &setting)?;
        Ok(Plan { constants: self.plan.constants, ..plan })
    }

    /// Whether values by metric are known to meet the outcome constraints. NaN is not.
    pub fn is_feasible(&self, values: &[f64]) -> bool {
        self.limits.iter().all(|limit| limit.holds(values[limit.metric]))
    }

    /// The objectives' utilities, if all are known and the outcome constraints are met.
    pub fn feasible_utilities(&self, values: &[f64]) -> Option<Vec<f64>> {
        let known = values[..self.objectives.len()].iter().all(|value| value.is_finite());
        let utilities =
            self.objectives.iter().zip(values).map(|(objective, value)| objective.utility(*value));
        (known && self.is_feasible(values)).then(|| utilities.collect())
    }

    /// [`Self::range`] as the models see it.
    pub(crate) fn signed_range(&self, metric: usize) -> (f64, f64) {
        let (min, max) = self.range(metric);
        if self.sign(metric) < 0.0 { (-max, -min) } else { (min, max) }
    }

    /// Models see a metric times this, so that larger is better wherever a direction is.
    pub(crate) fn sign(&self, metric: usize) -> f64 {
        if self.objectives.get(metric).is_some_and(|objective| objective.goal == Goal::Minimize) {
            -1.0
        } else {
            1.0
        }
    }
}

fn check_metric_name(name: &str, space: &Space) -> Result<(), Invalid> {
    let fault = if name.is_empty() || name.trim() != name || name.contains(char::is_control) {
        "a name must not be empty, start or end with a space, or hold control characters".into()
    } else if name.len() > LONGEST_NAME {
        format!("a name has at most {LONGEST_NAME} bytes")
    } else if space.names().any(|parameter| parameter == name) {
        format!(
            "`{name}` is a parameter, and a metric needs a name of its own; rules on parameters go in `constraints`"
        )
    } else {
        return Ok(());
    };
    Err(Invalid::new("", fault))
}

fn objective_names(objectives: &[Objective], space: &Space) -> Result<Vec<String>, Invalid> {
    if !(1..=MOST_OBJECTIVES).contains(&objectives.len()) {
        return Err(Invalid::new(
            "objectives",
            format!("a study has from 1 to {MOST_OBJECTIVES} objectives"),
        ));
    }
    let mut names = Vec::new();
    for (index, objective) in objectives.iter().enumerate() {
        let path = format!("objectives[{index}]");
        objective.check(objectives.len() == 1).map_err(|fault| fault.under(&path))?;
        check_metric_name(&objective.name, space)
            .map_err(|fault| fault.under("name").under(&path))?;
        if names.contains(&objective.name) {
            return Err(
                Invalid::new("name", format!("`{}` is named twice", objective.name)).under(&path)
            );
        }
        names.push(objective.name.clone());
    }
    Ok(names)
}

/// Merges the constraints by metric, and adds the metrics that are new.
fn limits(
    constraints: &[String],
    metrics: &mut Vec<String>,
    space: &Space,
) -> Result<Vec<Limit>, Invalid> {
    if constraints.len() > MOST_OUTCOME_CONSTRAINTS {
        return Err(Invalid::new(
            "outcome_constraints",
            format!("a study has at most {MOST_OUTCOME_CONSTRAINTS} outcome constraints"),
        ));
    }
    let mut limits: Vec<Limit> = Vec::new();
    for (index, text) in constraints.iter().enumerate() {
        let added = parse_bounds(text).and_then(|bounds| {
            bounds.iter().try_for_each(|bound| tighten(&mut limits, bound, metrics, space))
        });
        added.map_err(|fault| fault.under(&format!("outcome_constraints[{index}]")))?;
    }
    Ok(limits)
}

fn tighten(
    limits: &mut Vec<Limit>,
    bound: &Bound,
    metrics: &mut Vec<String>,
    space: &Space,
) -> Result<(), Invalid> {
    check_metric_name(&bound.metric, space)?;
    let metric = metrics.iter().position(|name| *name == bound.metric).unwrap_or_else(|| {
        metrics.push(bound.metric.clone());
        metrics.len() - 1
    });
    if metrics.len() > MOST_METRICS {
        return Err(Invalid::new("", format!("a study has at most {MOST_METRICS} metrics")));
    }
    let place = limits.iter().position(|limit| limit.metric == metric).unwrap_or_else(|| {
        limits.push(Limit { metric, low: f64::NEG_INFINITY, high: f64::INFINITY });
        limits.len() - 1
    });
    let limit = &mut limits[place];
    match (bound.upper, bound.strict) {
        (true, true) => limit.high = limit.high.min(bound.limit.next_down()),
        (true, false) => limit.high = limit.high.min(bound.limit),
        (false, true) => limit.low = limit.low.max(bound.limit.next_up()),
        (false, false) => limit.low = limit.low.max(bound.limit),
    }
    if limit.low > limit.high {
        return Err(Invalid::new(
            "",
            format!("no value of `{}` meets all of its constraints", bound.metric),
        ));
    }
    Ok(())
}
