//! The rows of a block as a mixed-integer linear program. Knots are left out, and so is the logic of `when`: no
//! solution proves that no legal point exists, while a solution is only a good start for a repair.

use microlp::{ComparisonOp, Error, OptimizationDirection, Problem, SolveOptions, Variable};

use super::Block;
use crate::rules::sum::or_zero;

/// Finer grids and longer ordinals are taken as continuous.
const MAX_STEPS: f64 = 1e6;
const MAX_RUNGS: usize = 64;

pub(super) enum Verdict {
    Solved(Vec<f64>),
    Impossible,
    Unknown,
}

/// A member's value, and its being nonzero, as linear forms in the program's variables.
#[derive(Default)]
struct Model {
    value: Vec<(Variable, f64)>,
    nonzero: Vec<(Variable, f64)>,
}

impl Block {
    pub(super) fn solve_rows(&self) -> Verdict {
        let mut problem = Problem::new(OptimizationDirection::Minimize);
        let models: Vec<Model> =
            (0..self.members.len()).map(|member| self.model(member, &mut problem)).collect();
        for row in &self.rows {
            let values = row.sum.terms.iter().map(|&(member, a)| (&models[member].value, a));
            let forms = values
                .chain(row.sum.counts.iter().map(|&(member, b)| (&models[member].nonzero, b)));
            let mut terms: Vec<(Variable, f64)> = forms
                .flat_map(|(form, a)| form.iter().map(move |&(variable, b)| (variable, a * b)))
                .collect();
            terms.sort_by_key(|term| term.0.idx());
            let terms = terms
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|term| term.1).sum::<f64>()));
            let scale = terms
                .clone()
                .fold(row.sum.constant.abs() * 1e-6, |most, term| term.1.abs().max(most));
            if scale > 0.0 {
                let terms: Vec<(Variable, f64)> =
                    terms.map(|(variable, a)| (variable, a / scale)).collect();
                let sense = if row.is_equality() { ComparisonOp::Eq } else { ComparisonOp::Le };
                problem.add_constraint(&terms[..], sense, -row.sum.constant / scale);
            }
        }
        let mut options = SolveOptions::default();
        options.node_limit = Some((200_000 / self.cost).clamp(20, 5_000) as u64);
        match problem.solve_with(options).map(|outcome| outcome.into_solution()) {
            Ok(Ok(solution)) => {
                let value = |model: &Model| {
                    model.value.iter().map(|&(variable, a)| a * solution.var_value(variable)).sum()
                };
                let values = models.iter().enumerate().map(|(member, model)| {
                    let off = self.roles[member].switch
                        && model.nonzero.iter().all(|term| solution.var_value(term.0) < 0.5);
                    self.held[member].unwrap_or(if off {
                        0.0
                    } else {
                        self.parameters[member].nearest(value(model))
                    })
                });
                Verdict::Solved(values.collect())
            }
            Err(Error::Infeasible) => Verdict::Impossible,
            _ => Verdict::Unknown,
        }
    }

    fn model(&self, member: usize, problem: &mut Problem) -> Model {
        let parameter = &self.parameters[member];
        if self.roles[member].entries.is_empty() {
            return Model::default();
        }
        if let Some(held) = self.held[member].map(or_zero) {
            let one = problem.add_var(0.0, (1.0, 1.0));
            return Model {
                value: vec![(one, held)],
                nonzero: vec![(one, f64::from(held != 0.0))],
            };
        }
        let optional = self.roles[member].switch || !parameter.when.is_empty();
        let ladder = parameter.choices().and_then(|choices| choices.ladder());
        if let Some(ladder) = ladder.filter(|ladder| ladder.len() <= MAX_RUNGS) {
            let value: Vec<(Variable, f64)> =
                ladder.iter().map(|&rung| (problem.add_binary_var(0.0), rung)).collect();
            let picks: Vec<(Variable, f64)> = value.iter().map(|term| (term.0, 1.0)).collect();
            problem.add_constraint(
                &picks[..],
                if optional { ComparisonOp::Le } else { ComparisonOp::Eq },
                1.0,
            );
            return Model {
                nonzero: value
                    .iter()
                    .filter(|term| term.1 != 0.0)
                    .map(|term| (term.0, 1.0))
                    .collect(),
                value,
            };
        }
        // value = min * on + unit * amount
        let (min, max) = parameter.bounds();
        let on =
            if optional { problem.add_binary_var(0.0) } else { problem.add_var(0.0, (1.0, 1.0)) };
        let (amount, unit, most) = match parameter.range().and_then(|range| range.grid.as_ref()) {
            Some(grid) if grid.last <= MAX_STEPS => {
                (problem.add_integer_var(0.0, (0.0, grid.last)), grid.step, grid.last)
            }
            _ => (problem.add_var(0.0, (0.0, 1.0)), max - min, 1.0),
        };
        if optional {
            problem.add_constraint([(amount, 1.0), (on, -most)], ComparisonOp::Le, 0.0);
        }
        Model { value: vec![(on, min), (amount, unit)], nonzero: vec![(on, 1.0)] }
    }
}
