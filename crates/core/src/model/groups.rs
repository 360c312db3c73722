//! Learns which parameters of an additive model act together.
//!
//! Groups are joined and split while that raises the marginal likelihood by more than chance would.
//! Each try costs a factorisation, so pairs are first screened by how much of the present model's
//! error their product would explain.

use std::f64::consts::PI;
use std::sync::Arc;

use rand::seq::SliceRandom;

use super::fitter::FitContext;
use super::named::additive;
use super::warm_start::{StructureState, pack, unpack};
use crate::gp::{FittedGp, GpPrior, MarginalLikelihood};
use crate::numerics::lbfgs::Stop;
use crate::numerics::{dot, mean};
use crate::strategy::Inference;

const LARGEST_GROUP: usize = 4;
/// How many joins and how many splits one pass tries.
const TRIES: usize = 8;
const MOST_PASSES: usize = 4;

/// The additive model that explains the data best, and its hyperparameters.
pub fn learn(notes: &mut StructureState, context: &mut FitContext) -> (Arc<GpPrior>, Vec<f64>) {
    let (problem, count) = (context.problem, context.problem.space().len());
    let alone = Vec::from_iter(0..count);
    let start = additive(problem, &alone).start();
    let is_first = notes.theta.len() != start.len()
        || notes.groups.len() != count
        || notes.groups.iter().any(|&group| group >= count);
    if is_first {
        (notes.groups, notes.theta) = (alone, pack(&start));
    }
    if is_first || context.is_new {
        let (mut theta, groups) = (unpack(&notes.theta), &mut notes.groups);
        // From a fit without noise, the next result would pull the length scales down to explain it.
        theta[GpPrior::NOISE] = theta[GpPrior::NOISE].max(start[GpPrior::NOISE] - 4.0);
        improve(groups, &mut theta, if is_first { 30 } else { 10 }, context);
        for _ in 0..MOST_PASSES {
            if (context.out_of_time)() || regroup(groups, &theta, context) != Some(true) {
                break;
            }
            improve(groups, &mut theta, 10, context);
        }
        notes.theta = pack(&theta);
    }
    (Arc::new(additive(problem, &notes.groups)), unpack(&notes.theta))
}

fn improve(groups: &[usize], theta: &mut [f64], iterations: usize, context: &FitContext) {
    let with_prior = context.problem.plan().inference.value != Inference::Mle;
    let stop = Stop { iterations, gradient: 0.02, gain: 0.05, first_step: 0.3 };
    let model = Arc::new(additive(context.problem, groups));
    MarginalLikelihood::new(&model, context.data).maximize(theta, with_prior, stop);
}

/// One pass of joins and splits. Returns whether any was kept.
fn regroup(groups: &mut Vec<usize>, theta: &[f64], context: &mut FitContext) -> Option<bool> {
    let (problem, data, count) = (context.problem, context.data, groups.len());
    let size = |groups: &[usize], group: usize| groups.iter().filter(|&&own| own == group).count();
    let judge = |groups: &[usize]| {
        let fit =
            MarginalLikelihood::new(&Arc::new(additive(problem, groups)), data).into_fit(theta)?;
        // The more pairs there are to choose from, the more the luckiest gains.
        let joins = (0..count).filter(|&group| size(groups, group) == 0).count();
        Some((fit.log_likelihood - joins as f64 * (count as f64).ln(), fit))
    };
    let ((mut best, fit), before) = (judge(groups)?, groups.clone());
    let mut offer = |groups: &mut Vec<usize>, offered: Vec<usize>| {
        if let Some((score, _)) = judge(&offered).filter(|(score, _)| *score > best) {
            (best, *groups) = (score, offered);
        }
    };
    let mut tried = 0;
    for (a, b) in suspects(&fit, context) {
        let (kept, gone) = (groups[a], groups[b]);
        if kept != gone && size(groups, kept) + size(groups, gone) <= LARGEST_GROUP {
            let joined = groups.iter().map(|&own| if own == gone { kept } else { own }).collect();
            offer(groups, joined);
            tried += 1;
        }
        if tried == TRIES {
            break;
        }
    }
    let mut members: Vec<usize> = (0..count).filter(|&p| size(groups, groups[p]) > 1).collect();
    members.shuffle(&mut context.rng);
    for member in members.into_iter().take(TRIES) {
        if size(groups, groups[member]) > 1 {
            let mut split = groups.clone();
            split[member] = (0..count).find(|&group| size(groups, group) == 0)?;
            offer(groups, split);
        }
    }
    Some(*groups != before)
}

/// Pairs of parameters, first those whose slowest waves, multiplied, line up best with α.
fn suspects(fit: &FittedGp, context: &FitContext) -> Vec<(usize, usize)> {
    let (data, columns) = (context.data, context.problem.space().columns());
    let errors = (0..data.count()).map(|i| fit.posterior.leave_one_out(i));
    let alpha: Vec<f64> = errors.map(|error| -error.mean / error.sd.powi(2)).collect();
    let mut waves: Vec<Vec<Vec<f64>>> = vec![Vec::new(); context.problem.space().len()];
    for (k, column) in columns.iter().enumerate() {
        // Whole turns would not tell the codes of categories apart.
        let angle = if column.categorical { 2.4 } else { PI };
        for frequency in [angle, 2.0 * angle] {
            let mut wave: Vec<f64> =
                (0..data.count()).map(|i| (frequency * data.row(i)[k]).cos()).collect();
            let centre = mean(&wave);
            wave.iter_mut().for_each(|value| *value -= centre);
            if waves[column.parameter].len() < 2 {
                waves[column.parameter].push(wave);
            }
        }
    }
    let mut pairs = Vec::new();
    for (a, own) in waves.iter().enumerate() {
        let weighted =
            |wave: &Vec<f64>| Vec::from_iter(wave.iter().zip(&alpha).map(|(x, y)| x * y));
        let own: Vec<Vec<f64>> = own.iter().map(weighted).collect();
        for (b, others) in waves[..a].iter().enumerate() {
            let products = own.iter().flat_map(|own| others.iter().map(|other| dot(own, other)));
            pairs.push((products.map(|product| product * product).sum::<f64>(), (a, b)));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs.into_iter().map(|(_, pair)| pair).collect()
}
