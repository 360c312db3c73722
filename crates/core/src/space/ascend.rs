//! Local maximisation over legal points: gradient steps in turn with discrete moves.

use super::neighbours::COARSE_LEVELS;
use super::point::same;
use super::range::Range;
use super::{Point, Region};
use crate::Rng;
use crate::lbfgs::{self, Stop};

/// Limits on the rounds of gradient steps, and on the discrete moves between two of them.
const MAX_ROUNDS: usize = 4;
const MAX_HOPS: usize = 12;

/// A function of the features, to be maximised.
pub trait Surface {
    /// `features` holds `out.len()` rows, one after the other.
    fn values(&mut self, features: &[f64], out: &mut [f64]);
    fn value_and_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64;
}

pub struct Ascent<'a> {
    /// A length scale for each column: gradient steps are taken in feature / scale.
    pub scales: &'a [f64],
    /// A trust region: the lowest and highest feature of each numeric column.
    pub window: Option<(&'a [f64], &'a [f64])>,
    pub stop: Stop,
}

/// A parameter that follows the gradient, between two features.
pub(super) struct Slider<'a> {
    pub index: usize,
    pub column: usize,
    pub range: &'a Range,
    pub scale: f64,
    pub low: f64,
    pub high: f64,
}

/// The state of one ascent: `best` is always legal, and `height` never falls.
struct Climb<'a> {
    region: &'a Region<'a>,
    surface: &'a mut dyn Surface,
    ascent: &'a Ascent<'a>,
    best: Point,
    height: f64,
}

impl Region<'_> {
    /// Climbs from a legal start, and returns a legal point that is no worse, with its value.
    pub fn ascend(
        &self,
        start: &Point,
        surface: &mut dyn Surface,
        ascent: &Ascent,
        rng: &mut Rng,
    ) -> (Point, f64) {
        let mut climb =
            Climb { region: self, surface, ascent, best: start.clone(), height: f64::NEG_INFINITY };
        climb.offer(start.clone());
        for _ in 0..MAX_ROUNDS {
            climb.slide();
            if (0..MAX_HOPS).take_while(|_| climb.hop(rng)).count() == 0 {
                break;
            }
        }
        (climb.best, climb.height)
    }
}

impl<'a> Climb<'a> {
    fn heights(&mut self, points: &[Point]) -> Vec<f64> {
        let space = self.region.space;
        let mut features = vec![0.0; points.len() * space.columns.len()];
        features
            .chunks_mut(space.columns.len())
            .zip(points)
            .for_each(|(row, point)| space.encode(point, row));
        let mut heights = vec![0.0; points.len()];
        self.surface.values(&features, &mut heights);
        heights
    }

    /// Moves to a legal point if it is higher.
    fn offer(&mut self, point: Point) {
        let height = self.heights(std::slice::from_ref(&point))[0];
        if height > self.height {
            (self.best, self.height) = (point, height);
        }
    }

    /// Whether no parameter leaves the window, or moves further from it.
    fn stays_in_window(&self, point: &Point) -> bool {
        let Some((lower, upper)) = self.ascent.window else { return true };
        self.region.space.parameters.iter().enumerate().all(|(index, parameter)| {
            let (from, to) = (self.best.0[index], point.0[index]);
            if parameter.is_categorical() || from.is_nan() || to.is_nan() || from == to {
                return true;
            }
            let (from, to) = (parameter.feature(from), parameter.feature(to));
            (lower[parameter.column].min(from) - 1e-9..=upper[parameter.column].max(from) + 1e-9)
                .contains(&to)
        })
    }

    fn sliders(&self, features: &[f64]) -> Vec<Slider<'a>> {
        let space = self.region.space;
        let mut is_parent = vec![false; space.len()];
        for &child in &space.conditional {
            space.parameters[child]
                .when
                .iter()
                .for_each(|condition| is_parent[condition.parent] = true);
        }
        let slider = |index: usize| {
            let (parameter, value) = (&space.parameters[index], self.best.0[index]);
            let range = parameter
                .range()
                .filter(|range| range.levels().is_none_or(|levels| levels > COARSE_LEVELS))?;
            let column = parameter.column;
            let (mut low, mut high) = (range.feature(range.min), 1.0_f64);
            if let Some((lower, upper)) = self.ascent.window {
                (low, high) = (low.max(lower[column]), high.min(upper[column]));
            }
            let (low, high) = (low.min(features[column]), high.max(features[column]));
            // The comparison also fails for an inactive value and for the 0 of `allow_zero`.
            let free = self.region.held[index].is_none()
                && !is_parent[index]
                && value >= range.min
                && low < high;
            free.then(|| Slider {
                index,
                column,
                range,
                scale: self.ascent.scales[column],
                low,
                high,
            })
        };
        (0..space.len()).filter_map(slider).collect()
    }

    /// Follows the gradient as if the steps were infinitely fine, then rounds.
    fn slide(&mut self) {
        let mut features = vec![0.0; self.region.space.columns.len()];
        self.region.space.encode(&self.best, &mut features);
        let sliders = self.sliders(&features);
        if sliders.is_empty() {
            return;
        }
        let mut point = self.best.clone();
        self.slide_in_box(&sliders, &mut features, &mut point.0);
        for slider in &sliders {
            let (range, value) = (slider.range, &mut point.0[slider.index]);
            *value = range.nearest_within(*value);
            // Rounding must not leave the window.
            if let Some(grid) = &range.grid {
                let feature = range.feature(*value);
                let back = f64::from(feature < slider.low - 1e-12)
                    - f64::from(feature > slider.high + 1e-12);
                *value = range.nearest_within(*value + back * grid.step);
            }
        }
        self.offer(point);
    }

    fn slide_in_box(&mut self, sliders: &[Slider], features: &mut [f64], values: &mut [f64]) {
        let scaled = |feature: &dyn Fn(&Slider) -> f64| -> Vec<f64> {
            sliders.iter().map(|slider| feature(slider) / slider.scale).collect()
        };
        let (lower, upper) = (scaled(&|slider| slider.low), scaled(&|slider| slider.high));
        let mut position = scaled(&|slider| features[slider.column]);
        let mut gradient = vec![0.0; features.len()];
        let mut depth = |position: &[f64], slopes: &mut [f64]| {
            sliders
                .iter()
                .zip(position)
                .for_each(|(slider, at)| features[slider.column] = at * slider.scale);
            let height = self.surface.value_and_gradient(features, &mut gradient);
            sliders
                .iter()
                .zip(slopes)
                .for_each(|(slider, slope)| *slope = -gradient[slider.column] * slider.scale);
            -height
        };
        lbfgs::minimize(&mut depth, &mut position, &lower, &upper, self.ascent.stop);
        sliders
            .iter()
            .zip(position)
            .for_each(|(slider, at)| values[slider.index] = slider.value(at * slider.scale));
    }

    /// Takes the best discrete move, or all the good ones at once if that is better still. False if none gains.
    fn hop(&mut self, rng: &mut Rng) -> bool {
        let mut neighbours = self.region.neighbours(&self.best, rng);
        neighbours.retain(|point| self.stays_in_window(point));
        if neighbours.is_empty() {
            return false;
        }
        let mut gains: Vec<(f64, Point)> =
            self.heights(&neighbours).into_iter().zip(neighbours).collect();
        gains.retain(|(height, _)| *height > self.height);
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some((height, point)) = gains.first().cloned() else { return false };

        let origin = std::mem::replace(&mut self.best, point);
        self.height = height;
        let mut merged = self.best.clone();
        for (_, point) in &gains[1..] {
            let changed: Vec<usize> =
                (0..origin.0.len()).filter(|&at| !same(point.0[at], origin.0[at])).collect();
            if changed.iter().all(|&at| same(merged.0[at], origin.0[at])) {
                changed.iter().for_each(|&at| merged.0[at] = point.0[at]);
            }
        }
        if merged != self.best && self.region.contains(&merged) {
            self.offer(merged);
        }
        true
    }
}

impl Slider<'_> {
    /// The value of a feature, off the grid. Scaling there and back must not miss a bound by a bit.
    pub fn value(&self, feature: f64) -> f64 {
        let range = self.range;
        if feature >= 1.0 - 1e-12 {
            range.max
        } else if feature <= range.feature(range.min) + 1e-12 {
            range.min
        } else {
            range.unscale(feature).clamp(range.min, range.max)
        }
    }
}
