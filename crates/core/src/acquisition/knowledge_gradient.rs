//! The Knowledge Gradient: how much one more result is expected to raise the best posterior mean.
//!
//! A result at x moves the mean at each point along a line in one standard normal Z. Over a finite
//! set of finalists and x itself, the expected height of the highest line is exact (Frazier et al.,
//! 2009). The search keeps the finalists where the mean would peak (Pearce et al., 2020).

use super::average::{Average, MemberTerm};
use super::scores::log_ei;
use super::{AcquisitionContext, Sum, Terms};
use crate::gp::{Gaussian, Joint};
use crate::model::{Ensemble, Member};
use crate::numerics::log_add;

/// One member's beliefs at some points.
struct Outcomes<'a> {
    joint: Joint<'a>,
    means: Vec<f64>,
    noise: f64,
}

impl<'a> Outcomes<'a> {
    fn new(member: &'a Member, points: &[Vec<f64>]) -> Self {
        let (mut joint, mut means) = (member.posterior().joint(), Vec::new());
        for point in points {
            means.push(joint.belief(point).mean);
            joint.anchor();
        }
        Self { joint, means, noise: member.fit.noise }
    }
}

#[derive(Clone, Copy)]
struct Line {
    index: usize,
    height: f64,
    slope: f64,
}

/// The lines that are highest for some Z, from the least steep on.
fn envelope(mut lines: Vec<Line>) -> Vec<Line> {
    lines.sort_unstable_by(|a, b| a.slope.total_cmp(&b.slope).then(b.height.total_cmp(&a.height)));
    lines.dedup_by(|later, earlier| later.slope == earlier.slope);
    let crossing = |a: &Line, b: &Line| (a.height - b.height) / (b.slope - a.slope);
    let mut kept: Vec<Line> = Vec::new();
    for line in lines {
        while matches!(&kept[..], [.., a, b] if crossing(a, b) >= crossing(b, &line)) {
            kept.pop();
        }
        kept.push(line);
    }
    kept
}

impl MemberTerm for Outcomes<'_> {
    fn log_value(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let Gaussian { mean, sd } = self.joint.belief(features);
        let (own, spread) = (self.means.len(), (sd * sd + self.noise).sqrt());
        let finalists = self.means.iter().zip(&self.joint.covariances);
        let line = |(index, (&height, covariance)): (usize, (&f64, &f64))| Line {
            index,
            height,
            slope: covariance / spread,
        };
        let lines =
            envelope(finalists.chain([(&mean, &(sd * sd))]).enumerate().map(line).collect());
        // Each corner of the envelope adds the expected lead of one line over its neighbour.
        let corner = |pair: &[Line]| {
            let gap = -(pair[1].height - pair[0].height).abs();
            log_ei(Gaussian { mean: gap, sd: pair[1].slope - pair[0].slope }, 0.0)
        };
        let corners: Vec<_> = lines.windows(2).map(corner).collect();
        let lead = mean - self.means.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let total = corners.iter().fold(lead.max(0.0).ln(), |sum, gain| log_add(sum, gain.value));
        if gradient.is_empty() || !total.is_finite() {
            return total;
        }

        let (mut by_mean, mut by_sd) = (if lead > 0.0 { (-total).exp() } else { 0.0 }, 0.0);
        let mut by_covariances = vec![0.0; self.joint.covariances.len()];
        for (pair, gain) in lines.windows(2).zip(corners) {
            let share = (gain.value - total).exp();
            let rise = (pair[1].height - pair[0].height).signum();
            for (line, side) in pair.iter().zip([-1.0, 1.0]).filter(|_| share > 0.0) {
                let by_slope = side * share * gain.by_sd;
                by_sd -= by_slope * line.slope * sd / (spread * spread);
                if line.index == own {
                    by_mean -= side * rise * share * gain.by_mean;
                    by_sd += by_slope * 2.0 * sd / spread;
                } else {
                    by_covariances[line.index] += by_slope / spread;
                }
            }
        }
        self.joint.vjp(features, (by_mean, by_sd), &by_covariances, gradient);
        total
    }
}

/// The posterior mean after an imagined result, in units that the chances can compete with.
struct Imagined<'a> {
    joint: Joint<'a>,
    /// What multiplies the covariance with the result's point. Padded.
    surprise: Vec<f64>,
}

impl MemberTerm for Imagined<'_> {
    fn log_value(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        const WEIGHT: f64 = 50.0;
        let mean = self.joint.belief(features).mean;
        if !gradient.is_empty() {
            let pull: Vec<f64> = self.surprise.iter().map(|surprise| WEIGHT * surprise).collect();
            self.joint.vjp(features, (WEIGHT, 0.0), &pull, gradient);
        }
        WEIGHT * (mean + self.surprise[0] * self.joint.covariances[0])
    }
}

impl<'a> AcquisitionContext<'a> {
    /// `finalists` are likely to be feasible, and there is at least one.
    pub fn knowledge_gradient(&self, ensemble: &'a Ensemble, finalists: &[Vec<f64>]) -> Sum<'a> {
        let members = ensemble.members.iter().map(|member| Outcomes::new(member, finalists));
        let terms: Terms = vec![Box::new(Average(members.collect()))];
        self.weighted(terms.into())
    }

    /// Highest at the feasible point that `member` would prefer, were the result at `features` to
    /// lie `z` standard deviations above its expectation.
    pub fn mean_after(&self, member: &'a Member, features: &[f64], z: f64) -> Sum<'a> {
        let mut joint = member.posterior().joint();
        let sd = joint.belief(features).sd;
        joint.anchor();
        let mut surprise = vec![0.0; joint.covariances.len()];
        surprise[0] = z / (sd * sd + member.fit.noise).sqrt();
        let mut terms = self.chances();
        terms.push(Box::new(Average(vec![Imagined { joint, surprise }])));
        Sum(terms)
    }
}
