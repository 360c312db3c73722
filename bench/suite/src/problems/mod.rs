//! The catalogue: every problem by group and name.

pub mod bbob;
mod classic;
pub mod constrained;
mod edge;
mod lab;
pub mod multi;
pub mod real;
#[cfg(test)]
mod tests;
mod tuning;

use crate::axis::Kind::{Category, Int, Ordinal};
use crate::draw::Draw;
use crate::task::Task;
use bbob::Bbob::*;
use classic::{ackley, levy, matern, styblinski_tang, wells};

/// Too slow for every pass: it runs only when named.
pub const SLOW_GROUP: &str = "large";

pub struct Entry {
    pub group: String,
    pub name: String,
    pub is_real: bool,
    build: Box<dyn Fn(&mut Draw) -> Task + Sync>,
}

impl Entry {
    fn new(group: &str, name: &str, build: impl Fn(&mut Draw) -> Task + Sync + 'static) -> Self {
        Self { group: group.into(), name: name.into(), is_real: false, build: Box::new(build) }
    }

    pub fn task(&self, seed: u64) -> Task {
        (self.build)(&mut Draw::new(&self.name, seed))
    }
}

pub fn catalogue() -> Vec<Entry> {
    let groups = [
        ("bbob", BBOB),
        ("classic", CLASSIC),
        ("noisy", NOISY),
        ("edge", EDGE),
        ("tuning", TUNING),
        ("mixed", MIXED),
        ("lab", LAB),
        ("parallel", PARALLEL),
        ("constrained", CONSTRAINED),
        ("multi", MULTI),
        ("high", HIGH),
        (SLOW_GROUP, LARGE),
    ];
    let entries = |(group, problems): (_, Group)| {
        problems.iter().map(move |&(name, f)| Entry::new(group, name, f))
    };
    groups.into_iter().flat_map(entries).collect()
}

type Group = &'static [(&'static str, fn(&mut Draw) -> Task)];

const BBOB: Group = &[
    ("f1-sphere", |d| Sphere.cycled(d)),
    ("f2-ellipsoid", |d| SeparableEllipsoid.cycled(d)),
    ("f3-rastrigin", |d| SeparableRastrigin.cycled(d)),
    ("f4-buche", |d| BucheRastrigin.cycled(d)),
    ("f5-slope", |d| Slope.cycled(d)),
    ("f6-sector", |d| Sector.cycled(d)),
    ("f7-step", |d| StepEllipsoid.cycled(d)),
    ("f8-rosenbrock", |d| Rosenbrock.cycled(d)),
    ("f9-rosenbrock", |d| RotatedRosenbrock.cycled(d)),
    ("f10-ellipsoid", |d| Ellipsoid.cycled(d)),
    ("f11-discus", |d| Discus.cycled(d)),
    ("f12-cigar", |d| Cigar.cycled(d)),
    ("f13-ridge", |d| Ridge.cycled(d)),
    ("f14-powers", |d| Powers.cycled(d)),
    ("f15-rastrigin", |d| Rastrigin.cycled(d)),
    ("f16-weierstrass", |d| Weierstrass.cycled(d)),
    ("f17-schaffer", |d| Schaffer.cycled(d)),
    ("f18-schaffer", |d| IllSchaffer.cycled(d)),
    ("f19-griewank", |d| GriewankRosenbrock.cycled(d)),
    ("f20-schwefel", |d| Schwefel.cycled(d)),
    ("f21-gallagher", |d| Gallagher101.cycled(d)),
    ("f22-gallagher", |d| Gallagher21.cycled(d)),
    ("f23-katsuura", |d| Katsuura.cycled(d)),
    ("f24-lunacek", |d| Lunacek.cycled(d)),
];

const CLASSIC: Group = &[
    ("hartmann3", classic::hartmann3),
    ("wells4", |d| wells(4, 40, d)),
    ("wells6", |d| wells(6, 60, d)),
    ("camel", classic::camel),
    ("goldstein-price", classic::goldstein_price),
    ("levy4", |d| levy(4, 50, d)),
    ("ackley5", |d| ackley(5, 60, d)),
    ("styblinski3", |d| styblinski_tang(3, 40, d)),
    ("michalewicz3", classic::michalewicz),
    ("shekel", classic::shekel),
    ("matern2", |d| matern(2, 5, 0.3, 20, d)),
    ("matern5", |d| matern(5, 5, 0.7, 50, d)),
];

const NOISY: Group = &[
    ("hartmann3-1%", |d| classic::hartmann3(d).noisy(0.01, d)),
    ("rosenbrock3-1%", |d| Rosenbrock.task(3, 40, d).noisy(0.01, d)),
    ("ackley4-1%", |d| ackley(4, 50, d).noisy(0.01, d)),
    ("wells5-5%", |d| wells(5, 60, d).noisy(0.05, d)),
    ("sphere6-5%", |d| Sphere.task(6, 50, d).noisy(0.05, d)),
    ("styblinski2-5%", |d| styblinski_tang(2, 30, d).noisy(0.05, d)),
    ("matern4-5%", |d| matern(4, 3, 0.6, 50, d).noisy(0.05, d)),
    ("wells3-20%", |d| wells(3, 50, d).noisy(0.2, d)),
    ("matern3-20%", |d| matern(3, 5, 0.5, 40, d).noisy(0.2, d)),
    ("wells4-outliers", |d| Task { outliers: 0.08, ..wells(4, 50, d).noisy(0.02, d) }),
    ("response4-flops", |d| Task { flops: 0.08, ..lab::response(4, 0.4, 1.5, 40, d) }),
    ("response4-slips", |d| Task { slips: 0.04, ..lab::response(4, 0.4, 1.5, 40, d) }),
    ("hartmann3-flops", |d| Task { flops: 0.08, ..classic::hartmann3(d).noisy(0.01, d) }),
    ("sphere5-flops", |d| Task { flops: 0.08, ..Sphere.task(5, 45, d).noisy(0.01, d) }),
];

const EDGE: Group = &[
    ("face3", |d| edge::face(3, 1, 25, d)),
    ("face8", |d| edge::face(8, 5, 50, d)),
    ("corner", edge::corner),
    ("plateau", edge::plateau),
    ("terraces", edge::terraces),
];

const TUNING: Group = &[
    ("network", tuning::network),
    ("kernel-machine", tuning::kernel_machine),
    ("boosting", tuning::boosting),
    ("model-choice", tuning::model_choice),
    ("out-of-memory", tuning::out_of_memory),
];

const MIXED: Group = &[
    ("sphere-mixed", |d| {
        Sphere.task(6, 45, d).discrete(&[(Int, 11), (Int, 5), (Category, 4), (Category, 6)], d)
    }),
    ("rosenbrock-mixed", |d| Rosenbrock.task(4, 50, d).discrete(&[(Category, 4), (Int, 15)], d)),
    ("powers-mixed", |d| {
        Powers.task(7, 60, d).discrete(&[(Category, 3), (Category, 5), (Category, 2), (Int, 9)], d)
    }),
    ("wells-mixed", |d| wells(5, 50, d).discrete(&[(Category, 5), (Ordinal, 6)], d)),
    ("ellipsoid-integers", |d| Ellipsoid.task(4, 40, d).discrete(&[(Int, 16); 4], d)),
    ("ackley-categories", |d| ackley(6, 50, d).discrete(&[(Category, 4); 4], d)),
];

const LAB: Group = &[
    ("screen-ligands", |d| lab::screen(&[12, 4, 4], &[3, 3], 0.6, -2.0, d)),
    ("screen-additives", |d| lab::screen(&[22, 14, 3, 4], &[], 0.4, -1.0, d)),
    ("screen-five", |d| lab::screen(&[5, 3, 10, 7, 4], &[], 0.7, -0.7, d)),
    ("screen-sparse", |d| Task { noise: 2.0, ..lab::screen(&[8, 6, 5], &[4], 1.0, -3.0, d) }),
    ("response3", |d| lab::response(3, 0.8, 2.0, 25, d)),
    ("response5", |d| lab::response(5, 0.5, 4.0, 40, d)),
    ("trend3", |d| lab::trend(3, 2, 3.0, 20, d)),
    ("trend5", |d| lab::trend(5, 2, 4.0, 35, d)),
    ("trend7", |d| lab::trend(7, 5, 2.0, 48, d).batch(4)),
    ("mixture3", |d| lab::mixture(3, 1.0, 20, d)),
    ("mixture6", |d| lab::mixture(6, 2.0, 40, d).batch(4)),
];

const PARALLEL: Group = &[
    ("wells4-batch4", |d| wells(4, 48, d).batch(4)),
    ("sector8-batch5", |d| Sector.task(8, 70, d).batch(5)),
    ("rosenbrock3-batch10", |d| RotatedRosenbrock.task(3, 60, d).batch(10)),
    ("levy5-workers4", |d| levy(5, 56, d).workers(4)),
    ("powers5-workers8", |d| Powers.task(5, 64, d).workers(8)),
    ("network-workers6", |d| tuning::network(d).budget(60).workers(6)),
];

const CONSTRAINED: Group = &[
    ("g1", constrained::g1),
    ("g4", constrained::g4),
    ("g6", constrained::g6),
    ("g7", constrained::g7),
    ("g10", constrained::g10),
    ("g24", constrained::g24),
    ("spring", constrained::spring),
    ("speed-reducer", constrained::speed_reducer),
    ("gramacy", constrained::gramacy),
];

const MULTI: Group = &[
    ("zdt2", multi::zdt2),
    ("zdt3", multi::zdt3),
    ("dtlz1", multi::dtlz1),
    ("dtlz7", multi::dtlz7),
    ("convex3", multi::convex),
    ("concave2", |d| multi::concave(2, 6, 40, d)),
    ("branin-currin", multi::branin_currin),
    ("vehicle-safety", multi::vehicle_safety),
    ("osy", multi::osy),
    ("bnh", multi::bnh),
    ("truss", multi::truss),
];

const HIGH: Group = &[
    ("wells5-in-25", |d| wells(5, 100, d).among(25, d).batch(5)),
    ("rosenbrock4-in-40", |d| Rosenbrock.task(4, 100, d).among(40, d).batch(5)),
    ("levy10-in-30", |d| levy(10, 100, d).among(30, d).batch(5)),
    ("powers20", |d| Powers.task(20, 100, d).batch(5)),
    ("ellipsoid30", |d| SeparableEllipsoid.task(30, 100, d).batch(5)),
];

const LARGE: Group = &[
    ("wells6-in-100", |d| wells(6, 200, d).among(100, d).batch(5)),
    ("sphere100", |d| Sphere.task(100, 300, d).batch(10)),
    ("rosenbrock10-long", |d| RotatedRosenbrock.task(10, 300, d)),
    ("rastrigin5-long", |d| Rastrigin.task(5, 250, d)),
    ("wells6-5%-long", |d| wells(6, 200, d).noisy(0.05, d)),
    ("concave5", |d| multi::concave(5, 8, 100, d).batch(5)),
];
