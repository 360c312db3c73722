//! Keeps a point away from pending ones without changing the model.

use crate::acquisition::{AcquisitionContext, Term};
use crate::model::Ensemble;
use crate::numerics::dot;
use crate::space::{SAME_SPOT, squared_distance};

pub fn term<'a>(context: &AcquisitionContext<'a>) -> Option<Box<dyn Term + 'a>> {
    let pending = Some(context.penalized).filter(|pending| !pending.is_empty())?;
    Some(Box::new(match context.single() {
        Some((ensemble, best)) => Penalizers::new(ensemble, best, pending),
        None => Penalizers::at_a_distance(pending),
    }))
}

/// Local penalization (González et al., 2016), in the hard form of Alvi et al. (2019): a function
/// no steeper than L cannot reach the best value within (gap + σ)/L of a pending point.
pub struct Penalizers<'a> {
    /// Each pending point and its radius.
    balls: Vec<(&'a [f64], f64)>,
}

impl<'a> Penalizers<'a> {
    /// A wider ball would bar much of the space on the word of one slope.
    const WIDEST: f64 = 0.25;
    /// The slope is probed along this many columns, since each probe costs a prediction.
    const PROBED: usize = 32;
    /// Keeps the radius finite where the mean is flat.
    const LEAST_SLOPE: f64 = 1e-3;

    pub fn new(ensemble: &Ensemble, best: f64, pending: &'a [Vec<f64>]) -> Self {
        let member = &ensemble.members[0];
        let (mut predictor, best) = (member.posterior().predictor(), member.fit.warp.forward(best));
        let scales = ensemble.length_scales(pending[0].len());
        let ball = |point: &'a Vec<f64>| {
            let belief = predictor.belief(point);
            // L is the steepest slope of the mean at the point and half a length scale around it.
            let mut steepest: f64 = Self::LEAST_SLOPE;
            for (k, step) in (0..point.len().min(Self::PROBED))
                .flat_map(|k| [(k, -0.5), (k, 0.5)])
                .chain([(0, 0.0)])
            {
                let (mut probe, mut slope) = (point.clone(), vec![0.0; point.len()]);
                probe[k] += step * scales[k];
                predictor.mean(&probe);
                predictor.vjp(&probe, 1.0, 0.0, &mut slope);
                steepest = steepest.max(dot(&slope, &slope).sqrt());
            }
            (
                &point[..],
                (((best - belief.mean).abs() + belief.sd) / steepest)
                    .clamp(SAME_SPOT, Self::WIDEST),
            )
        };
        Self { balls: pending.iter().map(ball).collect() }
    }

    /// For when there is no best value to measure a gap from.
    pub fn at_a_distance(pending: &'a [Vec<f64>]) -> Self {
        Self { balls: pending.iter().map(|point| (&point[..], Self::WIDEST)).collect() }
    }
}

impl Term for Penalizers<'_> {
    /// ln (1 + r⁻⁵)^(−1/5) for each ball, where r is the distance in radii: a smooth min(r, 1).
    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for (centre, radius) in &self.balls {
            let squared = squared_distance(features, centre).max(1e-40);
            let crowding = (radius * radius / squared).powf(2.5);
            total -= 0.2 * crowding.ln_1p();
            for (slope, (x, c)) in gradient.iter_mut().zip(features.iter().zip(*centre)) {
                if (x - c).abs() <= 1.0 {
                    *slope += crowding / (1.0 + crowding) * (x - c) / squared;
                }
            }
        }
        total
    }
}
