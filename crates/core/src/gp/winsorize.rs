//! Pulls in values that lie absurdly further out than all the rest, such as a diverged loss or a
//! penalty of 1e50, which would leave the others no resolution.
//!
//! Unlike plain winsorizing it is a monotonic map with an inverse, so limits pass through it and
//! predictions come back in the user's units. With s the distance of the furthest ordinary value:
//!
//! | Distance from the pivot | Becomes |
//! |---|---|
//! | Up to 2.5s | Itself |
//! | The empty stretch up to the first absurd value | 2.5s to 3.5s |
//! | Within s/2 of that value | 3.5s to 4.5s |
//! | Further, by its logarithm | 4.5s to 5s |

use crate::numerics::sorted;

/// A value this many times further out than the one before it is absurd. Heavy tails stay below that.
const ABSURD: f64 = 1e3;
/// Where the first absurd value goes, in units of s: clear of the others' noise, and no further.
const PLACE: f64 = 4.0;
/// Halfway from the ordinary values to there.
const EDGE: f64 = 2.5;

#[derive(Debug, Clone, Copy, Default)]
pub struct Winsorizer {
    pivot: f64,
    /// Below the pivot, and above it.
    tails: [Option<Tail>; 2],
}

/// Distances from the pivot.
#[derive(Debug, Clone, Copy)]
struct Tail {
    ordinary: f64,
    nearest: f64,
    furthest: f64,
}

impl Tail {
    /// The logarithm of the factor that the absurd values span, which is never zero.
    fn span(&self) -> f64 {
        (self.furthest.ln() - self.nearest.ln()).max(1.0)
    }

    /// The length of the empty stretch.
    fn gulf(&self) -> f64 {
        self.nearest - (EDGE + 0.5) * self.ordinary
    }

    /// For distances beyond the edge.
    fn compress(&self, distance: f64) -> f64 {
        let s = self.ordinary;
        s * match (distance - self.nearest) / s {
            ..-0.5 => EDGE + (PLACE - 0.5 - EDGE) * (distance - EDGE * s) / self.gulf(),
            past @ ..=0.5 => PLACE + past,
            _ => PLACE + 0.5 + 0.5 * ((distance - 0.5 * s).ln() - self.nearest.ln()) / self.span(),
        }
    }

    /// No further out than the furthest value, where the logarithm's inverse would explode.
    fn restore(&self, distance: f64) -> f64 {
        let s = self.ordinary;
        match distance / s - PLACE {
            ..-0.5 => EDGE * s + (distance / s - EDGE) / (PLACE - 0.5 - EDGE) * self.gulf(),
            past @ ..=0.5 => self.nearest + past * s,
            past => {
                let log = self.nearest.ln() + 2.0 * (past - 0.5) * self.span();
                log.exp().min(self.furthest) + 0.5 * s
            }
        }
    }
}

impl Winsorizer {
    pub fn new(values: &[f64], pivot: f64) -> Self {
        let mut distances = sorted(values.iter().map(|value| (value - pivot).abs()));
        distances.dedup();
        // Three quarters of the distinct values are ordinary by definition.
        let first = (distances.len() * 3 / 4).max(2);
        let jump = (first..distances.len()).find(|&i| distances[i] > ABSURD * distances[i - 1]);
        let tail = |side: f64| {
            let ordinary = distances[jump? - 1];
            let beyond = values.iter().map(|value| side * (value - pivot));
            let beyond = sorted(beyond.filter(|distance| *distance > ordinary));
            Some(Tail { ordinary, nearest: *beyond.first()?, furthest: *beyond.last()? })
        };
        Self { pivot, tails: [-1.0, 1.0].map(tail) }
    }

    pub fn acts(&self) -> bool {
        self.tails.iter().any(Option::is_some)
    }

    /// The tail that a value lies in, if it is beyond the edge.
    fn tail_of(&self, value: f64) -> Option<Tail> {
        let offset = value - self.pivot;
        self.tails[usize::from(offset > 0.0)].filter(|tail| offset.abs() > EDGE * tail.ordinary)
    }

    fn map(&self, value: f64, through: fn(&Tail, f64) -> f64) -> f64 {
        let Some(tail) = self.tail_of(value) else { return value };
        let offset = value - self.pivot;
        self.pivot + through(&tail, offset.abs()).copysign(offset)
    }

    pub fn compress(&self, value: f64) -> f64 {
        self.map(value, Tail::compress)
    }

    pub fn restore(&self, value: f64) -> f64 {
        self.map(value, Tail::restore)
    }

    /// Whether a compressed value is nearer to the absurd ones than to the rest.
    pub fn is_absurd(&self, value: f64) -> bool {
        self.tail_of(value).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absurd_values_are_pulled_in_in_order_and_come_back() {
        let values = [-1.0, -1.5, -1.2, -2.0, -1.1, -1.7, -1.3, -1.4, -1.6, -1e50, -1e120, -1e300];
        let winsorizer = Winsorizer::new(&values, -1.0);
        let pulled = values.map(|value| winsorizer.compress(value));
        assert_eq!(pulled[..9], values[..9]);
        assert!(pulled[8..].is_sorted_by(|a, b| a > b) && pulled[11] >= -6.0, "{pulled:?}");
        for value in values.into_iter().chain([-1e45, 7.0, 1e60]) {
            assert!(
                (winsorizer.restore(winsorizer.compress(value)) / value - 1.0).abs() < 1e-9,
                "{value}"
            );
        }
    }

    #[test]
    fn a_limit_in_the_empty_stretch_stays_between_the_values() {
        let winsorizer = Winsorizer::new(&[1.0, 0.9999, 0.99995, 0.99992, -5.0], 1.0);
        let [absurd, limit, ordinary] = [-5.0, 0.0, 0.9999].map(|value| winsorizer.compress(value));
        assert!(absurd < limit && limit < ordinary && absurd > 0.999);
    }
}
