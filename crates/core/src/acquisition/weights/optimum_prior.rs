//! A mild prior on where the optimum lies: not far from the best point, and at the rim of the space
//! as far as that point is.
//!
//! A GP is least sure at the rim and would spend many trials there, which is a waste if the bounds
//! were set around the optimum. But real responses often rise all the way to a bound, and the best
//! point soon shows which kind this one is. The term is worth a bounded factor in expected improvement,
//! so it settles near ties, and the search drops it where the evidence is clear.

use std::collections::HashSet;

use crate::acquisition::{AcquisitionContext, Term};
use crate::strategy::Constants;

/// What all of it may add up to, however many parameters there are.
const MOST: f64 = 8.0;

pub fn term<'a>(context: &AcquisitionContext<'a>) -> Option<Box<dyn Term + 'a>> {
    let (models, constants) = (context.models, &context.models.problem.plan().constants);
    let (space, best) = (models.problem.space(), models.incumbent().map(|best| &best.features[..]));
    let interior: Vec<usize> = space.interior_columns().collect();
    let at_rim = |best: &[f64]| interior.iter().map(|&k| rim_nearness(best[k]).0.min(1.0)).sum();
    let rim = match models.objectives().len() {
        2.. => constants.rim_of_a_front,
        _ => {
            let share = best.map_or(0.0, at_rim) / interior.len().max(1) as f64;
            constants.rim - constants.rim_relief * share
        }
    };
    let (categorical, numeric): (Vec<_>, Vec<_>) =
        space.own_columns().map(|(k, _)| k).partition(|&k| space.columns()[k].categorical);
    let tried =
        |k: usize| (k, models.baseline.iter().map(|known| code(known.features[k])).collect());
    let categories = categorical.into_iter().map(tried).collect();
    Some(Box::new(OptimumPrior { constants, best, rim, interior, numeric, categories }))
}

/// 1 at a bound and 0 in the middle, and its slope.
pub fn rim_nearness(feature: f64) -> (f64, f64) {
    let outward = 2.0 * feature - 1.0;
    (outward.powi(4), 8.0 * outward.powi(3))
}

fn code(feature: f64) -> i64 {
    feature as i64
}

struct OptimumPrior<'a> {
    constants: &'a Constants,
    best: Option<&'a [f64]>,
    /// What a parameter at a bound costs. It may be negative.
    rim: f64,
    interior: Vec<usize>,
    numeric: Vec<usize>,
    /// Each categorical column, and the codes that have been tried.
    categories: Vec<(usize, HashSet<i64>)>,
}

impl OptimumPrior<'_> {
    /// Calls `add` with each cost, its column and its slope.
    fn each_cost(&self, features: &[f64], mut add: impl FnMut(f64, usize, f64)) {
        let Constants { pull, switch, novelty, .. } = *self.constants;
        for &k in &self.interior {
            let (nearness, slope) = rim_nearness(features[k]);
            add(self.rim * nearness, k, self.rim * slope);
        }
        for (k, tried) in &self.categories {
            let is_switch = self.best.is_some_and(|best| best[*k] != features[*k]);
            let is_new = !tried.contains(&code(features[*k]));
            add(switch * f64::from(is_switch) - novelty * f64::from(is_new), *k, 0.0);
        }
        let Some(best) = self.best else { return };
        for &k in &self.numeric {
            let away = features[k] - best[k];
            add(pull * away * away, k, 2.0 * pull * away);
        }
    }
}

impl Term for OptimumPrior<'_> {
    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        self.each_cost(features, |cost, _, _| total += cost);
        let share = (total / MOST).tanh();
        if !gradient.is_empty() {
            self.each_cost(features, |_, k, slope| gradient[k] -= (1.0 - share * share) * slope);
        }
        -MOST * share
    }

    fn is_prior(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{Study, assert_gradient, context};

    /// The prior at these features, after results at category 0 and 1 that peak at `top`.
    fn prior(top: f64, features: [f64; 3]) -> f64 {
        let float = |name: &str| json!({"name": name, "type": "float", "min": 0, "max": 1});
        let kind = json!({"name": "kind", "type": "categorical", "values": ["a", "b", "c"]});
        let mut study = Study::new(0, json!({"parameters": [float("x"), float("z"), kind]}));
        for (kind, base) in [("a", 1.0), ("b", 0.0)] {
            for x in [0.0, 0.25, 0.5, 0.75, 1.0] {
                let settings = json!({"x": x, "z": 0.5, "kind": kind});
                let point = study.problem.space().read_legal(settings.as_object().unwrap());
                study.tell(point.unwrap(), vec![base - (x - top).powi(2)]);
            }
        }
        let (models, mut gradient) = (study.models(), [0.0; 3]);
        let mut term = term(&context(&models, &[])).unwrap();
        let value = term.add_gradient(&features, &mut gradient);
        assert_gradient(|at| term.add_gradient(at, &mut []), &features, &gradient, 0..2);
        value
    }

    #[test]
    fn a_best_point_at_one_bound_speaks_for_the_others() {
        let lure = |top: f64| prior(top, [top, 1.0, 0.0]) - prior(top, [top, 0.5, 0.0]);
        assert!(lure(0.5) < 0.0 && lure(1.0) > 0.0, "{} and {}", lure(0.5), lure(1.0));
    }

    #[test]
    fn an_untried_category_comes_before_one_that_has_lost() {
        let [own, lost, untried] = [0.0, 1.0, 2.0].map(|kind| prior(0.5, [0.4, 0.7, kind]));
        assert!(own > lost && untried > lost);
    }
}
