//! Any number of results, summed up as m pseudo-results with correlated noise.
//!
//! Each result is taken to be p·u plus noise d, where u is the function at m points and p are the
//! weights that interpolate it. What the results say of u is then the same as observing
//! N Σ pz/d with noise N = (Σ ppᵀ/d)⁻¹, and an ordinary posterior on those m points follows.

use std::ops::Range;
use std::sync::Arc;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Gaussian, Posterior};
use crate::Rng;
use crate::gp::kernel::Row;
use crate::gp::marginal_likelihood::JITTER;
use crate::gp::points::Points;
use crate::gp::{Data, FittedGp, GpPrior};
use crate::numerics::cholesky::InverseCholesky;
use crate::numerics::normal::LN_SQRT_2PI;
use crate::numerics::simd::{dot, padded};
use crate::numerics::vectors::add_scaled;
use crate::numerics::{quantile, sorted};

/// How many results share one matrix product.
const BLOCK: usize = 256;
/// A precision, far below the prior's, for directions that no result has touched.
const RIDGE: f64 = 1e-5;

/// The m points, and how a result is expressed by them.
pub(in crate::gp) struct InducingPoints {
    pub model: Arc<GpPrior>,
    pub theta: Vec<f64>,
    pub points: Points,
    /// The inverse factor of the points' kernel matrix. `None` for the unit vectors under a linear
    /// kernel, where the weights are the latent coordinates themselves.
    pub factor: Option<InverseCholesky>,
    pub least_noise: f64,
}

impl InducingPoints {
    /// The kernel between the points and each of these results, and the results' prior variances.
    fn covariances(&self, data: &Data, rows: Range<usize>) -> (Mat<f64>, Vec<f64>) {
        let (kernel, block) = (&self.model.kernel, self.points.all());
        let weights: Vec<f64> = self.theta.iter().map(|log| log.exp()).collect();
        let (mut latent, mut tape) =
            (vec![0.0; self.points.width()], vec![0.0; kernel.slots() * block.len]);
        let (m, mut priors) = (self.points.count(), Vec::new());
        let mut columns = Mat::zeros(m, rows.len());
        for (j, row) in rows.enumerate() {
            self.model.to_latent(&self.theta, data.row(row), &mut latent);
            priors.push(kernel.variance(&weights, &latent, 0.0, &mut []));
            if self.factor.is_some() {
                kernel.forward(Row { weights: &weights, x: &latent, block }, &mut tape);
            }
            let values = if self.factor.is_some() { &tape } else { &latent };
            columns.col_as_slice_mut(j).copy_from_slice(&values[..m]);
        }
        (columns, priors)
    }

    /// A column of weights for each of these results, and the variance that they leave out.
    fn interpolate(&self, data: &Data, rows: Range<usize>) -> (Mat<f64>, Vec<f64>) {
        use BlockStructure::{Rectangular as Full, TriangularUpper as Upper};
        let (mut columns, mut variances) = self.covariances(data, rows);
        let Some(factor) = &self.factor else { return (columns, vec![0.0; variances.len()]) };
        let mut whitened = Mat::zeros(columns.nrows(), columns.ncols());
        factor.apply_to_columns(columns.as_ref(), whitened.as_mut());
        for (j, variance) in variances.iter_mut().enumerate() {
            *variance = (*variance - whitened.col(j).squared_norm_l2()).max(JITTER * *variance);
        }
        let upper = factor.view().transpose();
        matmul(&mut columns, Full, Accum::Replace, upper, Upper, &whitened, Full, 1.0, Par::Seq);
        (columns, variances)
    }

    /// The lower half of the points' kernel matrix.
    fn matrix(&self) -> Mat<f64> {
        let (m, block) = (self.points.count(), self.points.all());
        let mut matrix = Mat::identity(m, m);
        let weights: Vec<f64> = self.theta.iter().map(|log| log.exp()).collect();
        let mut tape = vec![0.0; self.model.kernel.slots() * block.len];
        for j in (0..m).filter(|_| self.factor.is_some()) {
            let x: Vec<f64> = (0..self.points.width()).map(|k| block.coordinate(k)[j]).collect();
            self.model.kernel.forward(Row { weights: &weights, x: &x, block }, &mut tape);
            tape[j] *= 1.0 + JITTER;
            matrix.col_as_slice_mut(j).copy_from_slice(&tape[..m]);
        }
        matrix
    }

    /// Conditions on all of `data`, on the scale of `sampled`, whose model the posterior reports.
    pub fn fit(
        self,
        sampled: &FittedGp,
        data: &Data,
        out_of_time: &dyn Fn() -> bool,
    ) -> Option<FittedGp> {
        let (n, m, warp) = (data.count(), self.points.count(), sampled.warp);
        let results = || data.gaps.iter().map(|gap| data.top - gap * data.range);
        let slopes = || results().map(|result| data.range / warp.stretch(result));
        let values: Vec<f64> = data.gaps.iter().map(|gap| warp.of_gap(*gap)).collect();
        let stated: Vec<f64> =
            slopes().zip(&data.errors).map(|(slope, error)| (slope * error).powi(2)).collect();
        let mut theta = self.theta.clone();
        let learned = theta[GpPrior::NOISE].exp().max(self.least_noise);
        let noise = stated.iter().map(|stated| stated + learned).collect();
        let sums = Sums::new(&self, data, &values, noise, out_of_time)?;

        let (prior, mut spread) = (self.matrix(), Mat::zeros(m, m));
        sums.precision.gram(spread.as_mut());
        let solve = |inflation: f64| {
            let matrix = Mat::from_fn(m, m, |i, j| prior[(i, j)] + inflation * spread[(i, j)]);
            Solution::new(&sums, matrix, inflation)
        };
        let mut solution = solve(1.0)?;
        // What a fixed set of features cannot express has to count as noise.
        while let Some(noisier) = (self.factor.is_none() && !out_of_time())
            .then(|| solve(4.0 * solution.inflation))
            .flatten()
            .filter(|noisier| noisier.log_likelihood > solution.log_likelihood)
        {
            solution = noisier;
        }

        let mut fitted = Vec::with_capacity(n);
        for rows in blocks(n) {
            let (columns, _) = self.covariances(data, rows);
            let at =
                |j| solution.mean + crate::numerics::dot(columns.col_as_slice(j), &solution.alpha);
            fitted.extend((0..columns.ncols()).map(at));
        }
        let noise = solution.inflation * (learned + quantile(&sorted(stated), 0.5));
        theta[GpPrior::NOISE] = (solution.inflation * learned).ln();
        let mut posterior = Posterior::new(
            Arc::clone(&self.model),
            theta,
            self.points.clone(),
            solution.factor.clone(),
            solution.alpha.clone(),
            solution.mean,
            vec![0.0; m],
        );
        let log_likelihood = solution.log_likelihood + slopes().map(f64::ln).sum::<f64>();
        let (original, data) = (Arc::clone(sampled.posterior.model()), Arc::new(data.clone()));
        let summary = Summary {
            original,
            support: self,
            data: data.clone(),
            values: values.clone(),
            sums,
            solution,
        };
        posterior.summary = Some(Arc::new(summary));
        Some(FittedGp { posterior, data, warp, values, fitted, noise, log_likelihood })
    }
}

fn blocks(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(BLOCK).map(move |first| first..count.min(first + BLOCK))
}

/// What one pass over the results leaves. Each pair is for the values and for a constant 1.
struct Sums {
    /// d for each result.
    noise: Vec<f64>,
    /// The inverse factor of N⁻¹.
    precision: InverseCholesky,
    pseudo: [Vec<f64>; 2],
    /// The weighted products of what the pseudo-results leave unexplained.
    leftovers: [[f64; 2]; 2],
    /// Σ ln d + ln |N⁻¹|.
    log_determinant: f64,
}

impl Sums {
    fn new(
        support: &InducingPoints,
        data: &Data,
        values: &[f64],
        mut noise: Vec<f64>,
        out_of_time: &dyn Fn() -> bool,
    ) -> Option<Self> {
        use BlockStructure::{Rectangular as Full, TriangularLower as Lower};
        let m = support.points.count();
        let (mut gram, mut leftovers) = (Mat::zeros(m, m), [[0.0; 2]; 2]);
        let mut totals = [vec![0.0; padded(m)], vec![0.0; padded(m)]];
        let replicates = data.replicates();
        for rows in blocks(data.count()) {
            if out_of_time() {
                return None;
            }
            let (mut columns, left_out) = support.interpolate(data, rows.clone());
            for (j, row) in rows.enumerate() {
                // Replicates share what is left out, so it does not average away among them.
                noise[row] += left_out[j] * replicates[row].1 as f64;
                let (column, weight) = (columns.col_as_slice_mut(j), noise[row].sqrt().recip());
                column.iter_mut().for_each(|entry| *entry *= weight);
                let pair = [values[row] * weight, weight];
                for ((totals, leftovers), own) in totals.iter_mut().zip(&mut leftovers).zip(pair) {
                    totals.iter_mut().zip(&*column).for_each(|(total, p)| *total += own * p);
                    leftovers.iter_mut().zip(pair).for_each(|(sum, other)| *sum += own * other);
                }
            }
            matmul(
                &mut gram,
                Lower,
                Accum::Add,
                &columns,
                Full,
                columns.transpose(),
                Full,
                1.0,
                Par::Seq,
            );
        }
        let mut precision = InverseCholesky::zeros(m);
        let log_determinant = [1e-13, 1e-10, 1e-7].iter().find_map(|jitter| {
            let mut matrix = gram.clone();
            (0..m).for_each(|i| matrix[(i, i)] += RIDGE + jitter * gram[(i, i)]);
            precision.invert_factor_of(matrix.as_mut())
        })? + noise.iter().map(|noise| noise.ln()).sum::<f64>();
        let pseudo = totals.each_ref().map(|totals| precision.solve(totals));
        for (leftovers, totals) in leftovers.iter_mut().zip(&totals) {
            leftovers.iter_mut().zip(&pseudo).for_each(|(sum, pseudo)| *sum -= dot(totals, pseudo));
        }
        Some(Self { noise, precision, pseudo, leftovers, log_determinant })
    }
}

/// The posterior of the pseudo-results, with all noise multiplied by `inflation`.
struct Solution {
    inflation: f64,
    factor: InverseCholesky,
    mean: f64,
    /// The pseudo-results less the mean.
    residuals: Vec<f64>,
    alpha: Vec<f64>,
    log_likelihood: f64,
}

impl Solution {
    fn new(sums: &Sums, mut matrix: Mat<f64>, inflation: f64) -> Option<Self> {
        let (n, m) = (sums.noise.len() as f64, matrix.nrows());
        let mut factor = InverseCholesky::zeros(m);
        let log_determinant = factor.invert_factor_of(matrix.as_mut())?;
        let ([values, ones], [[squares, cross], [_, weight]]) = (&sums.pseudo, sums.leftovers);
        let solved = factor.solve(ones);
        let mean = dot(&solved, values) / dot(&solved, ones);
        let mut residuals = values.clone();
        add_scaled(&mut residuals, ones, -mean);
        let alpha = factor.solve(&residuals);
        let leftover = (squares - 2.0 * mean * cross + mean * mean * weight).max(0.0) / inflation;
        let volume = log_determinant + sums.log_determinant + (n - m as f64) * inflation.ln();
        let log_likelihood = -0.5 * (leftover + dot(&residuals, &alpha) + volume) - n * LN_SQRT_2PI;
        let solution = Self { inflation, factor, mean, residuals, alpha, log_likelihood };
        log_likelihood.is_finite().then_some(solution)
    }
}

/// The results behind a posterior's first m points.
pub(super) struct Summary {
    pub original: Arc<GpPrior>,
    support: InducingPoints,
    data: Arc<Data>,
    values: Vec<f64>,
    sums: Sums,
    solution: Solution,
}

impl Summary {
    /// Writes a draw of the pseudo-results' noise to the start of `out`.
    pub fn draw_noise(&self, out: &mut [f64], rng: &mut Rng) {
        let (len, sd) = (self.solution.alpha.len(), self.solution.inflation.sqrt());
        let normals: Vec<f64> =
            (0..len).map(|_| sd * rng.sample::<f64, _>(StandardNormal)).collect();
        self.sums.precision.apply_transposed(&normals, &mut out[..len]);
    }

    /// From the `i`-th entries of α and of K⁻¹ for all the results, by Woodbury's identity.
    pub fn leave_one_out(&self, i: usize) -> Gaussian {
        let Solution { inflation, factor, mean, residuals, alpha, .. } = &self.solution;
        let mut weights = self.support.interpolate(&self.data, i..i + 1).0.col_as_slice(0).to_vec();
        weights.resize(alpha.len(), 0.0);
        let mut influence = self.sums.precision.solve(&weights);
        influence.iter_mut().for_each(|entry| *entry /= self.sums.noise[i]);
        let noise = inflation * self.sums.noise[i];
        let mut whitened = vec![0.0; alpha.len()];
        factor.apply(&influence, &mut whitened);
        let precision =
            (1.0 - dot(&weights, &influence)).max(0.0) / noise + dot(&whitened, &whitened);
        let own =
            (self.values[i] - mean - dot(&weights, residuals)) / noise + dot(&influence, alpha);
        Gaussian { mean: -own / precision, sd: precision.sqrt().recip() }
    }
}
