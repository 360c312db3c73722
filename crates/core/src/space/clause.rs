//! Clauses, the parts of rules that must each hold, and their grouping by the parameters that they share.

use std::sync::Arc;

use super::Space;
use super::compile::compile;
use crate::Invalid;
use crate::rules::logic::Logic;

const MAX_RULES: usize = 1_000;

/// Where a clause comes from, for messages.
#[derive(Debug)]
pub(super) struct Origin {
    pub path: String,
    pub text: String,
}

#[derive(Debug)]
pub(super) struct Clause {
    pub logic: Logic,
    pub origin: Arc<Origin>,
    pub parameters: Vec<usize>,
}

impl Clause {
    pub fn new(mut logic: Logic, origin: Arc<Origin>) -> Arc<Clause> {
        let mut parameters = Vec::new();
        logic.visit(&mut |index, _| parameters.push(*index));
        parameters.sort_unstable();
        parameters.dedup();
        Arc::new(Clause { logic, origin, parameters })
    }
}

/// Clauses, and the parameters that they reach directly or through a `when`, parents first.
#[derive(Clone, Default)]
pub(super) struct Group {
    pub clauses: Vec<Arc<Clause>>,
    pub members: Vec<usize>,
}

impl Space {
    pub(super) fn read_rules(&self, rules: &[String]) -> Result<Vec<Arc<Clause>>, Invalid> {
        if rules.len() > MAX_RULES {
            return Err(Invalid::new("constraints", "there is a limit of 1,000 rules"));
        }
        let mut clauses = Vec::new();
        for (number, text) in rules.iter().enumerate() {
            let path = format!("constraints[{number}]");
            let logic = compile(self, text)
                .map_err(|mistake| Invalid::new(&path, mistake.explain(text)))?;
            let ellipsis = if text.len() > 160 { "…" } else { "" };
            let text = format!("\"{}{ellipsis}\"", &text[..text.floor_char_boundary(160)]);
            let origin = Arc::new(Origin { path, text });
            for clause in
                logic.conjuncts().into_iter().map(|logic| Clause::new(logic, origin.clone()))
            {
                if !clause.parameters.is_empty() {
                    clauses.push(clause);
                } else if !clause.logic.holds(&[]) {
                    return Err(Invalid::new(
                        &origin.path,
                        format!("no point can meet {}", origin.text),
                    ));
                }
            }
        }
        Ok(clauses)
    }

    /// The clause that makes a conditional parameter active or, unless `wanted`, inactive.
    pub(super) fn activity(&self, index: usize, wanted: bool) -> Arc<Clause> {
        let parameter = &self.parameters[index];
        let keys = parameter.when.iter().map(|key| Logic::Among {
            parameter: key.parent,
            values: key.values.clone(),
            wanted,
        });
        let origin = Origin {
            path: format!("fixed.{}", parameter.name),
            text: format!("the `when` of `{}`", parameter.name),
        };
        Clause::new(Logic::join(wanted, keys.collect()), Arc::new(origin))
    }

    /// Splits clauses into groups that share no parameter, and so can be met one by one.
    pub(super) fn groups(&self, clauses: &[Arc<Clause>]) -> Vec<Group> {
        let mut sets = Sets((0..self.len()).collect());
        let mut ruled = vec![false; self.len()];
        for clause in clauses {
            for &index in &clause.parameters {
                ruled[index] = true;
                sets.unite(index, clause.parameters[0]);
            }
        }
        for &child in self.conditional.iter().rev() {
            if ruled[child] {
                for condition in &self.parameters[child].when {
                    ruled[condition.parent] = true;
                    sets.unite(condition.parent, child);
                }
            }
        }
        let mut groups = vec![Group::default(); self.len()];
        clauses.iter().for_each(|clause| {
            groups[sets.root(clause.parameters[0])].clauses.push(clause.clone())
        });
        self.parents_first()
            .filter(|&index| ruled[index])
            .for_each(|index| groups[sets.root(index)].members.push(index));
        groups.retain(|group| !group.clauses.is_empty());
        groups
    }
}

/// Disjoint sets of parameters.
struct Sets(Vec<usize>);

impl Sets {
    fn root(&mut self, mut index: usize) -> usize {
        while self.0[index] != index {
            self.0[index] = self.0[self.0[index]];
            index = self.0[index];
        }
        index
    }

    fn unite(&mut self, first: usize, second: usize) {
        let (first, second) = (self.root(first), self.root(second));
        self.0[first] = second;
    }
}
