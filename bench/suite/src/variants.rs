//! Changes to a task that keep its optimal value: moved bounds, shuffled, discrete and idle inputs.

use crate::axis::{Axis, Kind};
use crate::draw::Draw;
use crate::task::Task;

impl Task {
    /// Passes the inputs through `map` on their way to the black box.
    fn through(self, map: impl Fn(&[f64]) -> Vec<f64> + 'static) -> Self {
        let inner = self.evaluate;
        Self { evaluate: Box::new(move |x| inner(&map(x))), ..self }
    }

    /// Moves the box by up to 30 % of its width. Only for functions with nothing better outside it.
    pub fn slide(mut self, draw: &mut Draw) -> Self {
        for (axis, best) in self.axes.iter_mut().zip(&self.argmin) {
            let width = axis.width();
            let place = (best - axis.min) / width;
            axis.min =
                best - width * draw.uniform((place - 0.3).max(0.05), (place + 0.3).min(0.95));
            axis.max = axis.min + width;
        }
        self
    }

    /// Moves each bound up to 30 % of the way to the optimum.
    pub fn crop(mut self, draw: &mut Draw) -> Self {
        for (axis, best) in self.axes.iter_mut().zip(&self.argmin) {
            axis.min += draw.uniform(0.0, 0.3) * (best - axis.min);
            axis.max += draw.uniform(0.0, 0.3) * (best - axis.max);
        }
        self
    }

    /// Permutes the axes, which must be linear and unconditional, and reverses half of them.
    pub fn scramble(mut self, draw: &mut Draw) -> Self {
        let places = draw.permutation(self.axes.len());
        let moves: Vec<_> =
            self.axes.iter().zip(places).map(|(&axis, to)| (axis, to, draw.chance(0.5))).collect();
        let flip = |axis: Axis, reversed: bool, v: f64| {
            if reversed { (axis.max - (v - axis.min)).clamp(axis.min, axis.max) } else { v }
        };
        let argmin = self.argmin.clone();
        for (from, &(axis, to, reversed)) in moves.iter().enumerate() {
            self.axes[to] = axis;
            if let Some(&best) = argmin.get(from) {
                self.argmin[to] = flip(axis, reversed, best);
            }
        }
        self.through(move |x| {
            moves.iter().map(|&(axis, to, reversed)| flip(axis, reversed, x[to])).collect()
        })
    }

    /// Hides the inputs among others that do nothing.
    pub fn among(mut self, dimensions: usize, draw: &mut Draw) -> Self {
        let used = self.axes.len();
        self.axes.resize(dimensions, Axis::float(0.0, 1.0));
        self.argmin.resize(dimensions, 0.5);
        self.through(move |x| x[..used].to_vec()).scramble(draw)
    }

    /// Gives the first inputs these kinds and numbers of even levels, one of which is optimal.
    pub fn discrete(mut self, kinds: &[(Kind, usize)], draw: &mut Draw) -> Self {
        let mut tables = Vec::new();
        for (i, &(kind, count)) in kinds.iter().enumerate() {
            let (best, step) = (self.argmin[i], self.axes[i].width() / count as f64);
            let rank = (((best - self.axes[i].min) / step) as usize).min(count - 1);
            let ranks =
                if kind == Kind::Category { draw.permutation(count) } else { (0..count).collect() };
            self.axes[i] = Axis::levels(kind, count);
            self.argmin[i] = ranks.iter().take_while(|&&r| r != rank).count() as f64;
            tables.push(
                ranks.iter().map(|&r| best + (r as f64 - rank as f64) * step).collect::<Vec<_>>(),
            );
        }
        self.through(move |x| {
            x.iter()
                .enumerate()
                .map(|(i, &v)| tables.get(i).map_or(v, |table| table[v as usize]))
                .collect()
        })
    }
}
