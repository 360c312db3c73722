//! The inverse of a Cholesky factor: M with MᵀM = K⁻¹.
//!
//! Keeping the inverse turns every solve into a product, which has no chain of dependent steps.
//! Its condition number is only the square root of K's, so variances stay accurate under tiny
//! noise, as they would not with K⁻¹ itself.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::simd::{LANES, Vector, dispatch, padded, read, splat, write};

/// Replaces the lower half of `matrix` by its Cholesky factor. False if it is not positive definite.
pub fn cholesky(matrix: MatMut<'_, f64>) -> bool {
    let request = cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(request);
    let stack = MemStack::new(&mut buffer);
    cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default()).is_ok()
}

/// A lower triangle, stored with zeros above it and in the padding around it.
#[derive(Clone)]
pub struct InverseCholesky {
    size: usize,
    entries: Mat<f64>,
}

impl InverseCholesky {
    pub fn zeros(size: usize) -> Self {
        Self { size, entries: Mat::zeros(padded(size), padded(size)) }
    }

    pub fn view(&self) -> MatRef<'_, f64> {
        self.entries.submatrix(0, 0, self.size, self.size)
    }

    /// Becomes the inverse factor of the matrix whose lower half is given, and which is overwritten.
    /// Returns that matrix's log determinant, or `None` if it is not positive definite.
    pub fn invert_factor_of(&mut self, mut matrix: MatMut<'_, f64>) -> Option<f64> {
        if !cholesky(matrix.as_mut()) {
            return None;
        }
        let inverse = self.entries.submatrix_mut(0, 0, self.size, self.size);
        invert_lower_triangular(inverse, matrix.as_ref(), Par::Seq);
        let log_determinant: f64 = (0..self.size).map(|i| 2.0 * matrix[(i, i)].ln()).sum();
        log_determinant.is_finite().then_some(log_determinant)
    }

    /// Writes the lower half of MᵀM.
    pub fn gram(&self, out: MatMut<'_, f64>) {
        use BlockStructure::{TriangularLower as Lower, TriangularUpper as Upper};
        let m = self.view();
        matmul(out, Lower, Accum::Replace, m.transpose(), Upper, m, Lower, 1.0, Par::Seq);
    }

    /// The `i`-th diagonal entry of MᵀM.
    pub fn gram_diagonal(&self, i: usize) -> f64 {
        self.entries.col_as_slice(i)[i..].iter().map(|entry| entry * entry).sum()
    }

    /// out = M · columns.
    pub fn apply_to_columns(&self, columns: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        use BlockStructure::{Rectangular as Full, TriangularLower as Lower};
        matmul(out, Full, Accum::Replace, self.view(), Lower, columns, Full, 1.0, Par::Seq);
    }

    /// Four columns from `first` on, without the blocks of zeros above them, and their first row.
    #[inline(always)]
    fn four_columns(&self, first: usize) -> (usize, [&[f64]; 4]) {
        let (top, end) = (first / LANES * LANES, padded(self.size));
        let column = |j: usize| &self.entries.col_as_slice(first + j)[top..end];
        (top, [column(0), column(1), column(2), column(3)])
    }

    /// out = M · x, on padded slices.
    pub fn apply(&self, x: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        dispatch!(|simd| for first in (0..self.size).step_by(4) {
            let (top, [a, b, c, d]) = self.four_columns(first);
            let columns =
                read(simd, a).iter().zip(read(simd, b)).zip(read(simd, c)).zip(read(simd, d));
            let x = &x[first..first + 4];
            let x = [splat(simd, x[0]), splat(simd, x[1]), splat(simd, x[2]), splat(simd, x[3])];
            for (total, (((a, b), c), d)) in write(simd, &mut out[top..]).iter_mut().zip(columns) {
                let left = x[0].mul_add(Vector(simd, *a), x[1] * Vector(simd, *b));
                let right = x[2].mul_add(Vector(simd, *c), Vector(simd, *total));
                *total = (x[3].mul_add(Vector(simd, *d), left) + right).1;
            }
        });
    }

    /// out = Mᵀ · x, on padded slices.
    pub fn apply_transposed(&self, x: &[f64], out: &mut [f64]) {
        out[self.size..].fill(0.0);
        dispatch!(|simd| for first in (0..self.size).step_by(4) {
            let (top, [a, b, c, d]) = self.four_columns(first);
            let columns =
                read(simd, a).iter().zip(read(simd, b)).zip(read(simd, c)).zip(read(simd, d));
            let mut totals = [splat(simd, 0.0); 4];
            for (x, (((a, b), c), d)) in read(simd, &x[top..]).iter().zip(columns) {
                for (total, entry) in totals.iter_mut().zip([a, b, c, d]) {
                    *total = Vector(simd, *x).mul_add(Vector(simd, *entry), *total);
                }
            }
            for (out, total) in out[first..first + 4].iter_mut().zip(totals) {
                *out = total.sum();
            }
        });
    }

    /// K⁻¹x, on padded slices.
    pub fn solve(&self, x: &[f64]) -> Vec<f64> {
        let (mut whitened, mut solved) = (vec![0.0; x.len()], vec![0.0; x.len()]);
        self.apply(x, &mut whitened);
        self.apply_transposed(&whitened, &mut solved);
        solved
    }

    /// As [`Self::extend`], from Mk.
    pub fn extend_whitened(&mut self, whitened: &[f64], pivot: f64) {
        let mut solved = vec![0.0; whitened.len()];
        self.apply_transposed(whitened, &mut solved);
        self.extend(&solved, pivot);
    }

    /// Extends K by a column k. `solved` is K⁻¹k, and `pivot²` the new diagonal entry less kᵀK⁻¹k.
    pub fn extend(&mut self, solved: &[f64], pivot: f64) {
        let last = self.size;
        if last == self.entries.nrows() {
            let room = padded(last + LANES + last / 8);
            self.entries.resize_with(room, room, |_, _| 0.0);
        }
        for (j, value) in solved[..last].iter().enumerate() {
            self.entries[(last, j)] = -value / pivot;
        }
        self.entries[(last, last)] = 1.0 / pivot;
        self.size += 1;
    }
}
