//! Initial designs. A point depends on the seed and its index alone, however the asks divide the design.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Point, Region};
use crate::Rng;

const SOBOL_DIMENSIONS: usize = sobol_burley::NUM_DIMENSIONS as usize;
const SOBOL_POINTS: usize = 1 << 16;

/// How the first trials are spread over the space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    Sobol,
    LatinHypercube,
    Random,
}

/// A generator of its own for each pair of labels.
fn stream(seed: u64, first: usize, second: usize) -> Rng {
    let mix = |seed: u64, label: usize| Rng::seed_from_u64(seed).random::<u64>() ^ label as u64;
    Rng::seed_from_u64(mix(mix(seed, first), second))
}

/// Where a random permutation of `0..size` sends `index`, found without building the permutation: each round is a
/// bijection on the next power of two, and results beyond `size` go round again.
fn permuted(mut index: usize, size: usize, mut rng: Rng) -> usize {
    let keys: [u64; 8] = rng.random();
    let mask = size.next_power_of_two() - 1;
    let shift = mask.count_ones().div_ceil(2).max(1);
    loop {
        for key in keys {
            index = index.wrapping_mul(key as usize | 1).wrapping_add((key >> 32) as usize) & mask;
            index ^= index >> shift;
        }
        if index < size {
            return index;
        }
    }
}

impl Design {
    /// One coordinate, in 0..1, of the points with these indices.
    fn coordinates(
        self,
        seed: u64,
        dimension: usize,
        indices: Range<usize>,
        block: usize,
    ) -> Vec<f64> {
        match self {
            Design::Random => {
                indices.map(|index| stream(seed, dimension, index).random()).collect()
            }
            Design::Sobol => indices
                .map(|index| {
                    // Past the generator's tables, a fresh scramble gives an independent sequence.
                    let scramble =
                        stream(seed, dimension / SOBOL_DIMENSIONS, index / SOBOL_POINTS).random();
                    let (index, dimension) = (index % SOBOL_POINTS, dimension % SOBOL_DIMENSIONS);
                    f64::from(sobol_burley::sample(index as u32, dimension as u32, scramble))
                })
                .collect(),
            Design::LatinHypercube => indices
                .map(|index| {
                    let stratum =
                        permuted(index % block, block, stream(seed, dimension, index / block));
                    (stratum as f64 + stream(seed, !dimension, index).random::<f64>())
                        / block as f64
                })
                .collect(),
        }
    }

    /// As `coordinates`, but replaced by their ranks in each run of `levels` points: every run has each level once.
    fn balanced(
        self,
        seed: u64,
        dimension: usize,
        indices: Range<usize>,
        block: usize,
        levels: usize,
    ) -> Vec<f64> {
        let runs = indices.start / levels * levels..indices.end.next_multiple_of(levels);
        let mut units = self.coordinates(seed, dimension, runs, block);
        for run in units.chunks_mut(levels) {
            let mut order: Vec<usize> = (0..levels).collect();
            order.sort_by(|&a, &b| run[a].total_cmp(&run[b]));
            order
                .iter()
                .enumerate()
                .for_each(|(rank, &at)| run[at] = (rank as f64 + 0.5) / levels as f64);
        }
        units.drain(indices.start % levels..).take(indices.len()).collect()
    }
}

impl Region<'_> {
    /// Points `start..start + count` of the design with this seed. A Latin hypercube is stratified in blocks of `block`.
    pub fn design(
        &self,
        design: Design,
        seed: u64,
        start: usize,
        count: usize,
        block: usize,
    ) -> Vec<Point> {
        let (indices, block) = (start..start + count, block.max(1));
        let parameters = &self.space.parameters;
        let units: Vec<Vec<f64>> = (parameters.iter().enumerate())
            .map(|(dimension, parameter)| match parameter.levels() {
                Some(levels) if parameter.is_categorical() && design != Design::Random => {
                    design.balanced(seed, dimension, indices.clone(), block, levels)
                }
                _ => design.coordinates(seed, dimension, indices.clone(), block),
            })
            .collect();
        let point = |row: usize| {
            let quantile = |index: usize| parameters[index].quantile(units[index][row]);
            let mut point = self.build(quantile);
            for (number, block) in self.rules.blocks.iter().enumerate() {
                block.place(
                    &mut point,
                    |index| units[index][row],
                    &mut stream(!seed, number, start + row),
                );
            }
            self.settle(&mut point, quantile);
            point
        };
        (0..if self.empty { 0 } else { count }).map(point).collect()
    }
}
