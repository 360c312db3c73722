//! A belief on the model's scale, as a prediction in the values' own units.
//!
//! Beyond the results, the warp and the quadratic go on in a way that no result has tested, and most
//! real metrics level off there. So a prediction leaves the results' range only as far as the model is
//! sure of it, while its interval keeps room for being wrong.

use super::{Gaussian, OutcomeTransform};
use crate::numerics::normal::QUADRATURE;

/// The least and greatest value that a quantity can take. Either may be infinite.
pub type Extent = (f64, f64);

/// An extrapolation with this standard deviation, as a share of the results' range, is half trusted.
const HALF_TRUSTED: f64 = 0.03;
/// How many ranges a guessed mean may lie below and above the results. Above them is what the search
/// is after, and a new best seldom gains more than this.
const ROOM_FOR_MEANS: (f64, f64) = (0.05, 0.15);
/// The same for a spread, and for the upper end of an interval.
const ROOM_FOR_DOUBT: f64 = 1.0;
/// The same for the lower end. A search avoids the worst settings, so its results understate them.
const ROOM_FOR_TAIL: f64 = 10.0;

impl OutcomeTransform {
    /// From 1 for an exact extrapolation, to 0 for a guess.
    fn trust(&self, Gaussian { mean, sd }: Gaussian) -> f64 {
        let spread = 0.5 * (self.inverse(mean + sd) - self.inverse(mean - sd));
        (1.0 + (spread / (HALF_TRUSTED * self.range)).powi(2)).recip()
    }

    /// `value`, with the untrusted share of any excess cut to `room` ranges below and above the results.
    fn tempered(&self, value: f64, trust: f64, room: (f64, f64)) -> f64 {
        let bottom = self.top - self.range;
        let cautious = value.clamp(bottom - room.0 * self.range, self.top + room.1 * self.range);
        cautious + trust * (value - cautious)
    }

    /// The mean and standard deviation. With absurd values about, those of the likelier kind of result.
    pub fn moments(&self, belief: Gaussian, (least, most): Extent) -> Gaussian {
        let trust = self.trust(belief);
        let is_absurd = self.winsorizer.is_absurd(self.inverse(belief.mean));
        let moments = |room| {
            let at = |z: f64| {
                let value = self.tempered(self.inverse(belief.mean + z * belief.sd), trust, room);
                if is_absurd { self.winsorizer.restore(value) } else { value }.clamp(least, most)
            };
            let middle = at(0.0);
            let nodes = QUADRATURE.map(|(z, weight)| (at(z) - middle, weight));
            let shift: f64 = nodes.iter().map(|(offset, weight)| offset * weight).sum();
            // The square of a huge value would overflow.
            let terms = nodes.iter().map(|(offset, weight)| (offset - shift) * weight.sqrt());
            Gaussian { mean: (middle + shift).clamp(least, most), sd: terms.fold(0.0, f64::hypot) }
        };
        let sd = moments((ROOM_FOR_DOUBT, ROOM_FOR_DOUBT)).sd;
        Gaussian { mean: moments(ROOM_FOR_MEANS).mean, sd }
    }

    /// The values within `reach` standard deviations, the lower end first. An end that a guess has
    /// carried past the far side of the results comes back to them.
    pub fn interval(&self, belief: Gaussian, reach: f64, (least, most): Extent) -> [f64; 2] {
        let trust = self.trust(belief);
        let [low, high] = [-reach, reach].map(|z| belief.mean + z * belief.sd);
        let straight = self.inverse(low);
        let tail = self.tempered(self.inverse_with_tail(low), 0.0, (ROOM_FOR_TAIL, 0.0));
        let low = tail + trust * (straight - tail);
        let high = self.tempered(self.inverse(high), trust, (0.0, ROOM_FOR_DOUBT));
        [low, high].map(|end| self.winsorizer.restore(end).clamp(least, most))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gp::{Data, Focus};

    const ANY: Extent = (f64::NEG_INFINITY, f64::INFINITY);

    fn unbent() -> OutcomeTransform {
        let data = Data::new(1, vec![0.1, 0.5, 0.9], &[0.0, 4.0, 10.0], &[], Focus::Best).unwrap();
        OutcomeTransform::apply(&data, 0.0).warp
    }

    fn belief(warp: &OutcomeTransform, mean: f64, sd: f64) -> Gaussian {
        Gaussian { mean: warp.forward(mean), sd: sd / warp.stretch(mean) }
    }

    #[test]
    fn a_belief_among_the_results_is_reported_as_it_is() {
        let warp = unbent();
        let Gaussian { mean, sd } = warp.moments(belief(&warp, 5.0, 0.5), ANY);
        let [low, high] = warp.interval(belief(&warp, 5.0, 0.5), 2.0, ANY);
        assert!([mean - 5.0, sd - 0.5, low - 4.0, high - 6.0].iter().all(|gap| gap.abs() < 1e-9));
    }

    #[test]
    fn only_a_sure_belief_leaves_the_results_range() {
        let warp = unbent();
        let mean = |sd| warp.moments(belief(&warp, 30.0, sd), ANY).mean;
        assert!((mean(0.001) - 30.0).abs() < 0.01 && mean(5.0) < 12.0);
        assert!(warp.interval(belief(&warp, 30.0, 5.0), 2.0, ANY)[0] < 10.5);
    }
}
