//! Surfaces shaped like the validation error of a model. Each is built from a misfit that is 0 at the optimum.

use crate::axis::{Axis, Kind};
use crate::draw::{Draw, square};
use crate::task::Task;

/// Error rises from `best` and levels off at `chance`.
fn error(misfit: f64, best: f64, chance: f64) -> f64 {
    chance + (best - chance) * (-misfit).exp()
}

fn decades(value: f64, best: f64) -> f64 {
    (value / best).log10()
}

fn power_of_ten(low: f64, high: f64, draw: &mut Draw) -> f64 {
    10f64.powf(draw.uniform(low, high))
}

/// Learning rate, weight decay, dropout, layers and optimiser. Training diverges a little above the best rate.
pub fn network(draw: &mut Draw) -> Task {
    let axes = vec![
        Axis::log(1e-6, 1.0),
        Axis::log(1e-7, 0.1),
        Axis::float(0.0, 0.8),
        Axis::int(1, 8),
        Axis::levels(Kind::Category, 3),
    ];
    let (rate, decay) = (power_of_ten(-4.0, -1.8, draw), power_of_ten(-5.5, -2.5, draw));
    let (dropout, layers, optimiser) =
        (draw.uniform(0.05, 0.4), (2 + draw.below(6)) as f64, draw.below(3));
    let mut optimisers: Vec<_> =
        (0..3).map(|_| (draw.uniform(-1.0, 1.0), draw.uniform(0.01, 0.05))).collect();
    optimisers[optimiser] = (0.0, 0.0);
    let f = move |x: &[f64]| {
        let (shift, handicap) = optimisers[x[4] as usize];
        let fast = decades(x[0], rate) + shift + 0.08 * (x[3] - layers);
        let tight = decades(x[1], decay) + 0.5 * fast + 2.0 * (x[2] - dropout);
        let regular = if tight > 0.0 { 0.03 * tight * tight } else { 0.02 * square(tight.tanh()) };
        let slow = 0.04 * fast * fast + 0.03 * fast.powi(4);
        let misfit = handicap
            + slow
            + regular
            + 0.3 * square(x[2] - dropout)
            + 0.03 * square((x[3] / layers).ln());
        if fast > 0.6 { 0.9 } else { error(misfit, 0.05, 0.9) }
    };
    Task::single(axes, 50, f)
        .best(0.05, &[rate, decay, dropout, layers, optimiser as f64])
        .tolerance(5e-4)
}

/// Cost and kernel width: a narrow diagonal ridge in a plain at chance level.
pub fn kernel_machine(draw: &mut Draw) -> Task {
    let (cost, width) = (power_of_ten(-1.0, 3.5, draw), power_of_ten(-5.0, 0.0, draw));
    let slope = draw.uniform(0.5, 1.0);
    let f = move |x: &[f64]| {
        let (c, w) = (decades(x[0], cost), decades(x[1], width));
        let across = w + slope * c;
        let misfit = 0.05 * across * across
            + 0.1 * across.powi(4)
            + 0.004 * c * c
            + square((w - 0.7).max(0.0));
        error(misfit, 0.02, 0.5)
    };
    let axes = vec![Axis::log(1e-3, 1e5), Axis::log(1e-7, 1e2)];
    Task::single(axes, 30, f).best(0.02, &[cost, width]).tolerance(2e-4)
}

/// Rate, trees, depth, row share, penalty and an idle input. Only the product of the first two matters much.
pub fn boosting(draw: &mut Draw) -> Task {
    let (rate, trees) = (power_of_ten(-2.0, -1.0, draw), (300 + draw.below(700)) as f64);
    let (depth, rows, penalty) =
        ((3 + draw.below(7)) as f64, draw.uniform(0.5, 1.0), power_of_ten(-2.0, 1.5, draw));
    let f = move |x: &[f64]| {
        let deep = (x[2] / depth).ln();
        let fit = decades(x[0] * x[1], rate * trees) + 0.6 * deep;
        let length = if fit < 0.0 { 0.4 * fit * fit } else { 0.06 * fit * fit };
        let rest = 0.05 * deep * deep
            + 0.15 * square(x[3] - rows)
            + 0.02 * square((0.5 * decades(x[4], penalty)).tanh());
        error(length + 0.02 * square(decades(x[0], rate)) + rest, 0.3, 0.69)
    };
    let axes = vec![
        Axis::log(1e-3, 1.0),
        Axis::int(10, 1000),
        Axis::int(1, 12),
        Axis::float(0.2, 1.0),
        Axis::log(1e-4, 1e2),
        Axis::log(1e-8, 1.0),
    ];
    Task::single(axes, 50, f).best(0.3, &[rate, trees, depth, rows, penalty, 1e-4]).tolerance(2e-4)
}

/// One of three models, each with two settings of its own, and one setting that they share.
pub fn model_choice(draw: &mut Draw) -> Task {
    let mut axes = vec![Axis::levels(Kind::Category, 3), Axis::float(0.0, 1.0)];
    let (ranks, shared) = (draw.permutation(3), draw.uniform(0.1, 0.9));
    let (mut models, mut argmin) = (Vec::new(), vec![0.0, shared]);
    for (model, &rank) in ranks.iter().enumerate() {
        axes.extend([Axis::log(1e-4, 1e2).when(0, model), Axis::float(0.0, 1.0).when(0, model)]);
        let best = [power_of_ten(-3.3, 1.3, draw), draw.uniform(0.1, 0.9)];
        argmin.extend(if rank == 0 { best } else { [f64::NAN; 2] });
        if rank == 0 {
            argmin[0] = model as f64;
        }
        models.push((best, 0.05 * rank as f64, draw.uniform(0.03, 0.2)));
    }
    let f = move |x: &[f64]| {
        let model = x[0] as usize;
        let (best, handicap, sharpness) = models[model];
        let (a, b) = (decades(x[2 + 2 * model], best[0]), x[3 + 2 * model] - best[1]);
        error(
            handicap + sharpness * square(a + 2.0 * b) + 0.5 * b * b + 0.3 * square(x[1] - shared),
            0.1,
            0.5,
        )
    };
    Task::single(axes, 45, f).best(0.1, &argmin).tolerance(5e-4)
}

/// Rate, batch, width and momentum. Runs a little larger than the best one fail, and the loss has no ceiling.
pub fn out_of_memory(draw: &mut Draw) -> Task {
    let (rate, momentum) = (power_of_ten(-4.0, -2.0, draw), draw.uniform(0.5, 0.9));
    let (batch, width) = (power_of_ten(1.5, 2.5, draw), power_of_ten(2.2, 3.0, draw));
    let f = move |x: &[f64]| {
        let (b, w) = (decades(x[1], batch), decades(x[2], width));
        let fast = decades(x[0] / (1.0 - x[3]), rate / (1.0 - momentum)) - 0.5 * b;
        let steps = 0.15 * fast * fast + (2.5 * fast).exp() * 0.02 * square(fast.max(0.0));
        let loss = 2.0 + steps + 0.1 * b * b + 0.4 * w * w + 0.3 * square(x[3] - momentum);
        if b + w > 0.15 { f64::NAN } else { loss }
    };
    let axes = vec![
        Axis::log(1e-5, 0.1),
        Axis::log(8.0, 1024.0),
        Axis::log(32.0, 4096.0),
        Axis::float(0.0, 0.98),
    ];
    Task::single(axes, 45, f).best(2.0, &[rate, batch, width, momentum]).tolerance(1e-3)
}
