//! Points stored coordinate by coordinate, so that a kernel handles many with each instruction.

use faer::Mat;

use crate::numerics::simd::{LANES, padded};

#[derive(Clone)]
pub struct Points {
    count: usize,
    /// How many of the first points are the unit vectors, in order.
    units: usize,
    coordinates: Mat<f64>,
}

impl Points {
    pub fn zeros(count: usize, width: usize) -> Self {
        Self { count, units: 0, coordinates: Mat::zeros(padded(count), width) }
    }

    /// `count` is a multiple of the vector width.
    pub fn units(count: usize) -> Self {
        Self { count, units: count, coordinates: Mat::identity(count, count) }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn width(&self) -> usize {
        self.coordinates.ncols()
    }

    pub fn set(&mut self, index: usize, point: &[f64]) {
        for (k, value) in point.iter().enumerate() {
            self.coordinates[(index, k)] = *value;
        }
    }

    pub fn push(&mut self, point: &[f64]) {
        self.count += 1;
        self.coordinates.resize_with(padded(self.count), point.len(), |_, _| 0.0);
        self.set(self.count - 1, point);
    }

    pub fn all(&self) -> Block<'_> {
        self.from(0)
    }

    /// The points from `first` on, and as many before as fill a whole vector.
    pub fn from(&self, first: usize) -> Block<'_> {
        let start = first / LANES * LANES;
        Block { points: self, start, len: padded(self.count) - start }
    }
}

/// A run of points. Its padding holds zeros, whose kernel values mean nothing.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    points: &'a Points,
    pub start: usize,
    pub len: usize,
}

impl<'a> Block<'a> {
    /// How many of its first points are known to be the unit vectors, in order.
    pub fn units(&self) -> usize {
        if self.start == 0 { self.points.units } else { 0 }
    }

    #[inline(always)]
    pub fn coordinate(&self, k: usize) -> &'a [f64] {
        &self.points.coordinates.col_as_slice(k)[self.start..]
    }
}
