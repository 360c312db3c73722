//! Gradient steps on the continuous and finely stepped parameters, taken as if the steps were infinitely fine.
//!
//! Without rules this is L-BFGS in a box. With rules it is the spectral projected gradient method, in which every
//! trial point is projected onto the comparisons that hold at the start.

use super::block::{Block, Frame};
use super::range::Range;
use super::{Ascent, Point, Region, Surface, circle};
use crate::rules::logic::Atom;
use crate::{Rng, numerics::lbfgs};

/// A trial may fall back to the lowest of this many recent heights, which lets long steps through.
const MEMORY: usize = 4;
const MAX_BACKTRACKS: usize = 8;

/// A parameter that follows the gradient, between two features.
struct Slider<'a> {
    index: usize,
    column: usize,
    range: &'a Range,
    scale: f64,
    low: f64,
    high: f64,
}

/// The rules that some of the sliders have to keep.
struct Track<'a> {
    block: &'a Block,
    atoms: Vec<&'a Atom>,
    frame: Frame,
    /// Pairs of a member and its slider.
    sliders: Vec<(usize, usize)>,
}

struct Slide<'a> {
    sliders: Vec<Slider<'a>>,
    tracks: Vec<Track<'a>>,
    surface: &'a mut dyn Surface,
    stop: lbfgs::Stop,
    features: Vec<f64>,
    gradient: Vec<f64>,
}

/// Where the gradient leads from a legal point, rounded. None if nothing can slide.
pub(super) fn slide(
    region: &Region,
    start: &Point,
    surface: &mut dyn Surface,
    ascent: &Ascent,
    rng: &mut Rng,
) -> Option<Point> {
    let mut features = vec![0.0; region.space.columns.len()];
    region.space.encode(start, &mut features);
    let sliders = sliders(region, start, ascent);
    if sliders.is_empty() {
        return None;
    }
    let tracks =
        region.rules.blocks.iter().filter_map(|block| Track::new(block, &sliders, start)).collect();
    let mut slide =
        Slide { sliders, tracks, surface, stop: ascent.stop, gradient: features.clone(), features };
    let mut point = start.clone();
    if slide.tracks.is_empty() {
        slide.in_box(&mut point.0);
    } else {
        slide.on_tracks(&mut point.0);
    }
    for track in &slide.tracks {
        let mut values = track.block.gather(&point.0);
        let rounded = track.block.round_relaxed(&mut values, rng);
        track
            .block
            .scatter(&if rounded { values } else { track.block.gather(&start.0) }, &mut point.0);
    }
    slide
        .sliders
        .iter()
        .for_each(|slider| point.0[slider.index] = slider.round(point.0[slider.index]));
    Some(point)
}

fn sliders<'a>(region: &Region<'a>, start: &Point, ascent: &Ascent) -> Vec<Slider<'a>> {
    let space = region.space;
    let mut stays: Vec<bool> = region.held.iter().map(Option::is_some).collect();
    for &child in &space.conditional {
        space.parameters[child].when.iter().for_each(|condition| stays[condition.parent] = true);
    }
    let slider = |index: usize| {
        let (parameter, value) = (&space.parameters[index], start.0[index]);
        let range = parameter.fine_range()?;
        let column = parameter.column;
        let (feature, last) =
            (range.feature(value), if range.periodic { range.feature(range.max) } else { 1.0 });
        let (low, high) = (range.feature(range.min).min(feature), last.max(feature));
        let scale = ascent.scales[column] / if range.periodic { circle::LENGTH } else { 1.0 };
        // The comparison with `min` also fails for an inactive value and for the 0 of `allow_zero`.
        let free = !stays[index] && value >= range.min && low < high;
        free.then_some(Slider { index, column, range, scale, low, high })
    };
    (0..space.len()).filter_map(slider).collect()
}

impl Slider<'_> {
    /// The value of a feature, off the grid. Scaling there and back must not miss a bound by a bit.
    fn value(&self, feature: f64) -> f64 {
        let range = self.range;
        if feature >= 1.0 - 1e-12 {
            range.max
        } else if feature <= range.feature(range.min) + 1e-12 {
            range.min
        } else {
            range.unscale(feature).clamp(range.min, range.max)
        }
    }

    fn place(&self, feature: f64, features: &mut [f64]) {
        match self.range.periodic {
            true => features[self.column..][..2].copy_from_slice(&circle::place(feature)),
            false => features[self.column] = feature,
        }
    }

    /// Over one length scale.
    fn slope(&self, features: &[f64], gradient: &[f64]) -> f64 {
        self.scale
            * match self.range.periodic {
                true => circle::slope(&features[self.column..], &gradient[self.column..]),
                false => gradient[self.column],
            }
    }

    /// The nearest step, if it has steps.
    fn round(&self, value: f64) -> f64 {
        let range = self.range;
        if range.grid.is_some() && value >= range.min { range.nearest_within(value) } else { value }
    }

    /// The change of the value over one length scale.
    fn unit(&self, value: f64) -> f64 {
        self.range.slope(value) * self.scale
    }
}

impl<'a> Track<'a> {
    fn new(block: &'a Block, all: &[Slider], start: &Point) -> Option<Track<'a>> {
        let slider_of = |index: &usize| all.binary_search_by_key(index, |slider| slider.index).ok();
        let sliders: Vec<(usize, usize)> = block
            .members
            .iter()
            .enumerate()
            .filter_map(|(member, index)| Some((member, slider_of(index)?)))
            .collect();
        if sliders.is_empty() {
            return None;
        }
        let values = block.gather(&start.0);
        let atoms = block.reasons(&values);
        let mut locks = vec![true; values.len()];
        sliders.iter().for_each(|&(member, _)| locks[member] = false);
        let mut frame = block.frame(&atoms, &values, &locks);
        for &(member, slider) in &sliders {
            let slider = &all[slider];
            frame.low[member] = frame.low[member].max(slider.value(slider.low)).min(values[member]);
            frame.high[member] =
                frame.high[member].min(slider.value(slider.high)).max(values[member]);
        }
        Some(Track { block, atoms, frame, sliders })
    }
}

impl Slide<'_> {
    fn in_box(&mut self, values: &mut [f64]) {
        let Slide { sliders, surface, features, gradient, .. } = self;
        let scaled = |feature: &dyn Fn(&Slider) -> f64| -> Vec<f64> {
            sliders.iter().map(|slider| feature(slider) / slider.scale).collect()
        };
        let beyond = |slider: &Slider| if slider.range.periodic { f64::INFINITY } else { 0.0 };
        let lower = scaled(&|slider| slider.low - beyond(slider));
        let upper = scaled(&|slider| slider.high + beyond(slider));
        let mut position = scaled(&|slider| slider.range.feature(values[slider.index]));
        let mut depth = |position: &[f64], slopes: &mut [f64]| {
            sliders
                .iter()
                .zip(position)
                .for_each(|(slider, at)| slider.place(at * slider.scale, features));
            let height = surface.value_and_gradient(features, gradient);
            sliders
                .iter()
                .zip(slopes)
                .for_each(|(slider, slope)| *slope = -slider.slope(features, gradient));
            -height
        };
        lbfgs::minimize(&mut depth, &mut position, &lower, &upper, self.stop);
        for (slider, at) in sliders.iter().zip(position) {
            values[slider.index] = match slider.range.periodic {
                true => slider.range.nearest_around(at * slider.scale),
                false => slider.value(at * slider.scale),
            };
        }
    }

    /// The height, and its slope along each slider over one length scale.
    fn probe(&mut self, values: &[f64]) -> (f64, Vec<f64>) {
        let Slide { sliders, surface, features, gradient, .. } = self;
        sliders
            .iter()
            .for_each(|slider| slider.place(slider.range.feature(values[slider.index]), features));
        let height = surface.value_and_gradient(features, gradient);
        (height, sliders.iter().map(|slider| slider.slope(features, gradient)).collect())
    }

    /// The legal point nearest to a step up the slopes.
    fn trial(&mut self, from: &[f64], slopes: &[f64], step: f64) -> Option<Vec<f64>> {
        let target = |at: usize| {
            let (slider, value) = (&self.sliders[at], from[self.sliders[at].index]);
            value + step * slopes[at] * slider.unit(value)
        };
        let mut to = from.to_vec();
        for (at, slider) in self.sliders.iter().enumerate() {
            to[slider.index] =
                target(at).max(slider.value(slider.low)).min(slider.value(slider.high));
        }
        for track in &mut self.tracks {
            let origin = track.block.gather(from);
            let mut values = origin.clone();
            for &(member, at) in &track.sliders {
                if track.frame.moves(member) {
                    track.frame.weights[member] = self.sliders[at].unit(origin[member]).powi(2);
                    values[member] = target(at);
                }
            }
            track.frame.project(&track.atoms, Some(&origin), &mut values).then_some(())?;
            track.block.scatter(&values, &mut to);
        }
        Some(to)
    }

    fn on_tracks(&mut self, best: &mut [f64]) {
        let steepest =
            |slopes: &[f64]| slopes.iter().fold(0.0, |most, slope| slope.abs().max(most));
        let mut here = best.to_vec();
        let (mut top, mut slopes) = self.probe(&here);
        let mut recent = [top; MEMORY];
        let mut step = self.stop.first_step / steepest(&slopes);
        let mut small_gains = 0;
        let is_curved =
            self.tracks.iter().flat_map(|track| &track.atoms).any(|atom| !atom.is_linear());
        for iteration in 0..self.stop.iterations {
            let floor = recent.into_iter().fold(f64::INFINITY, f64::min);
            let accepted =
                (0..if step.is_finite() { MAX_BACKTRACKS } else { 0 }).find_map(|backtrack| {
                    step *= if backtrack == 0 { 1.0 } else { 0.25 };
                    let to = self.trial(&here, &slopes, step)?;
                    let (height, slopes) = self.probe(&to);
                    (height >= floor - 1e-9 * floor.abs()
                        && slopes.iter().all(|slope| slope.is_finite()))
                    .then_some((to, height, slopes))
                });
            let Some((to, height, next_slopes)) = accepted else { return };
            let moved = self.sliders.iter().map(|slider| {
                (to[slider.index] - here[slider.index]) / slider.unit(here[slider.index])
            });
            let moved: Vec<f64> = moved.collect();
            let gain = height - recent[iteration.saturating_sub(1) % MEMORY];
            small_gains = if gain.abs() < self.stop.gain { small_gains + 1 } else { 0 };
            recent[iteration % MEMORY] = height;
            if height > top {
                top = height;
                best.copy_from_slice(&to);
            }
            if small_gains == 2
                || steepest(&moved) <= 1e-9_f64.max(step.min(1.0) * self.stop.gradient)
            {
                return;
            }
            // Barzilai and Borwein's step: the inverse of the curvature along the last move.
            let length: f64 = moved.iter().map(|part| part * part).sum();
            let mut bend: f64 =
                (0..moved.len()).map(|at| moved[at] * (slopes[at] - next_slopes[at])).sum();
            if is_curved {
                // A curved rule bends the path too, which shows in the gain and not in the slopes.
                bend = bend.max(2.0 * (length / step - gain));
            }
            step = if bend > 0.0 { (length / bend).min(1e3 * step) } else { 3.0 * step };
            (here, slopes) = (to, next_slopes);
        }
    }
}
