//! Exact expected hypervolume improvement (EHVI), over boxes as in Yang et al. (2019).
//!
//! With independent objectives, a box from l to u gains Πⱼ (ψⱼ(lⱼ) − ψⱼ(uⱼ)), where ψⱼ(s) is the
//! expected excess of the j-th utility over s. With one objective it is expected improvement,
//! which is how a single `match` goal is served.

use super::scores::{Scored, with_fat_tail};
use super::{Term, Terms};
use crate::gp::{Gaussian, Predictor};
use crate::model::{FantasyModels, Member};
use crate::numerics::normal::{cdf, pdf};
use crate::numerics::pareto::{self, Boxes};
use crate::study::reference;

/// A front with more boxes than this is thinned.
const MOST_BOXES: usize = 600;

/// The expected excess of a belief over `level`. Far below it, a steep power stands in for the
/// normal tail, which would underflow and leave no slope to climb.
fn excess(Gaussian { mean, sd }: Gaussian, level: f64) -> Scored {
    const EDGE: f64 = 5.0;
    const AT_EDGE: f64 = 5.346_165_533_832_815e-8;
    const POWER: i32 = 27;
    let z = (mean - level) / sd;
    let (height, slope) = if z > 8.0 {
        (z, 1.0)
    } else if z > -EDGE {
        let below = cdf(z);
        (pdf(z) + z * below, below)
    } else {
        let height = AT_EDGE * (EDGE / -z).powi(POWER);
        (height, height * f64::from(POWER) / -z)
    };
    Scored { value: sd * height, by_mean: slope, by_sd: height - z * slope }
}

/// The expected value of max(0, `reach` − |Y − `target`|).
fn closeness(belief: Gaussian, target: f64, reach: f64) -> Scored {
    let (z, sd) = (-(belief.mean - target).abs() / belief.sd, belief.sd);
    let below = Gaussian { mean: z * sd, sd };
    let scored = if reach < 1e-3 * sd && z > -5.0 {
        // The second difference would be lost to rounding.
        let value = reach * reach * pdf(z) / sd;
        Scored { value, by_mean: -z * value / sd, by_sd: (z * z - 1.0) * value / sd }
    } else {
        excess(below, -reach) + excess(below, 0.0) * -2.0 + excess(below, reach)
    };
    Scored { by_mean: scored.by_mean * (target - belief.mean).signum(), ..scored }
}

/// One member's view of one objective.
struct View<'a> {
    predictor: Predictor<'a>,
    /// For a target, the distances from it, and otherwise the levels, on the model's scale.
    levels: Vec<f64>,
    target: Option<f64>,
    /// The slope of the inverse warp from each level to the next.
    stretches: Vec<f64>,
    /// ψ at each level, then zero.
    excesses: Vec<Scored>,
}

impl<'a> View<'a> {
    fn new(member: &'a Member, utilities: &[f64], target: Option<f64>, unit: f64) -> Self {
        let warp = member.fit.warp;
        let scaled = |&utility: &f64| match target {
            Some(_) => (-utility / warp.stretch(0.0)).max(1e-9),
            None => warp.forward(utility),
        };
        let levels: Vec<f64> = utilities.iter().map(scaled).collect();
        let stretch = |i: usize| match levels.get(i + 1) {
            Some(next) if target.is_none() && next - levels[i] > 1e-9 => {
                (utilities[i + 1] - utilities[i]) / (next - levels[i])
            }
            _ => warp.stretch(utilities[i]),
        };
        Self {
            predictor: member.posterior().predictor(),
            stretches: (0..levels.len()).map(|i| stretch(i) / unit).collect(),
            excesses: vec![Scored::default(); levels.len() + 1],
            target: target.map(|target| warp.forward(target)),
            levels,
        }
    }

    fn consider(&mut self, belief: Gaussian) {
        let mut above = Scored::default();
        for (i, &level) in self.levels.iter().enumerate().rev() {
            let here = self
                .target
                .map_or_else(|| excess(belief, level), |target| closeness(belief, target, level));
            self.excesses[i] = self.excesses[i + 1] + (here + above * -1.0) * self.stretches[i];
            above = here;
        }
    }
}

pub fn terms<'a>(models: &'a FantasyModels) -> Terms<'a> {
    let utilities: Vec<Vec<f64>> = models.feasible().map(|known| known.utilities.clone()).collect();
    if utilities.is_empty() || models.objectives().is_empty() {
        return Vec::new();
    }
    vec![Box::new(Ehvi::new(models, &pareto::front_points(&utilities)))]
}

pub struct Ehvi<'a> {
    /// By objective and member.
    views: Vec<Vec<View<'a>>>,
    sides: Vec<(u32, u32)>,
    /// By objective: ψ at each level summed over members, and the improvement's derivative in it.
    excesses: Vec<Vec<f64>>,
    pulls: Vec<Vec<f64>>,
    can_fail: bool,
}

impl<'a> Ehvi<'a> {
    pub fn new(models: &'a FantasyModels, front: &[Vec<f64>]) -> Self {
        let mut reference = reference(models.problem, models.objectives(), front);
        let ensembles = || {
            models.objectives().iter().filter_map(|&j| {
                Some((&models.problem.objectives()[j], models.metrics[j].as_ref()?))
            })
        };
        for (level, (objective, ensemble)) in reference.iter_mut().zip(ensembles()) {
            // A young front is no guide to how wide the true one is.
            if objective.threshold.is_none() && models.objectives().len() > 1 {
                *level -= ensemble.members[0].fit.warp.stretch(*level) / front.len() as f64;
            }
        }
        let thinned = |stride: usize| {
            Boxes::above(
                &front.iter().step_by(stride).cloned().collect::<Vec<_>>(),
                &reference,
                MOST_BOXES,
            )
        };
        let Boxes { levels, sides } =
            (1..).find_map(thinned).expect("a single point has few boxes");
        let views = ensembles().zip(&levels).map(|((objective, ensemble), levels)| {
            let unit =
                ensemble.members[0].fit.warp.stretch(levels[0]) * ensemble.members.len() as f64;
            ensemble
                .members
                .iter()
                .map(|member| View::new(member, levels, objective.target, unit))
                .collect()
        });
        let excesses: Vec<Vec<f64>> =
            levels.iter().map(|levels| vec![0.0; levels.len() + 1]).collect();
        Self {
            views: views.collect(),
            sides,
            pulls: excesses.clone(),
            excesses,
            can_fail: models.success.is_some(),
        }
    }

    /// The log of an improvement, and its derivative in the improvement.
    fn logarithm(&self, improvement: f64) -> (f64, f64) {
        let plain = Scored { value: improvement.ln(), by_mean: improvement.recip(), by_sd: 0.0 };
        let scored = if self.can_fail { with_fat_tail(plain) } else { plain };
        (scored.value, scored.by_mean)
    }

    /// The improvement under the beliefs that the views last considered.
    fn improvement(&mut self) -> f64 {
        for (sums, views) in self.excesses.iter_mut().zip(&self.views) {
            sums.fill(0.0);
            for view in views {
                sums.iter_mut().zip(&view.excesses).for_each(|(sum, excess)| *sum += excess.value);
            }
        }
        let gain = |sides: &[(u32, u32)]| -> f64 {
            sides
                .iter()
                .zip(&self.excesses)
                .map(|(side, excesses)| excesses[side.0 as usize] - excesses[side.1 as usize])
                .product()
        };
        self.sides.chunks(self.views.len()).map(gain).sum::<f64>().max(1e-300)
    }
}

impl Term for Ehvi<'_> {
    fn add_values(&mut self, features: &[f64], totals: &mut [f64]) {
        let mut beliefs = Vec::new();
        for view in self.views.iter_mut().flatten() {
            beliefs.push(vec![Gaussian::default(); totals.len()]);
            view.predictor.beliefs(features, beliefs.last_mut().expect("just pushed"));
        }
        for (row, total) in totals.iter_mut().enumerate() {
            self.views
                .iter_mut()
                .flatten()
                .zip(&beliefs)
                .for_each(|(view, beliefs)| view.consider(beliefs[row]));
            let improvement = self.improvement();
            *total += self.logarithm(improvement).0;
        }
    }

    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        for view in self.views.iter_mut().flatten() {
            let belief = view.predictor.belief(features);
            view.consider(belief);
        }
        let improvement = self.improvement();
        let (value, slope) = self.logarithm(improvement);
        self.pulls.iter_mut().for_each(|pulls| pulls.fill(0.0));
        for sides in self.sides.chunks(self.views.len()) {
            let gain = |j: usize| {
                self.excesses[j][sides[j].0 as usize] - self.excesses[j][sides[j].1 as usize]
            };
            for (j, (low, high)) in sides.iter().enumerate() {
                let others: f64 = (0..sides.len()).filter(|&k| k != j).map(gain).product();
                self.pulls[j][*low as usize] += others;
                self.pulls[j][*high as usize] -= others;
            }
        }
        for (views, pulls) in self.views.iter_mut().zip(&self.pulls) {
            for view in views {
                let slopes = view
                    .excesses
                    .iter()
                    .zip(pulls)
                    .fold(Scored::default(), |sum, (excess, pull)| sum + *excess * *pull);
                view.predictor.vjp(
                    features,
                    slopes.by_mean * slope,
                    slopes.by_sd * slope,
                    gradient,
                );
            }
        }
        value
    }
}
