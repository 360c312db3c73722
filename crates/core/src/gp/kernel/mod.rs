//! Kernels, as sums and products of leaves, between one point and a block of points.
//!
//! `forward` leaves the values at the start of a tape, followed by what `backward` needs.
//! `backward` differentiates Σⱼ pullⱼ · k(x, xⱼ), which is the form of every gradient in this crate.

mod linear;
mod quadratic;
mod stationary;

pub(super) use quadratic::MEAN_SQUARE;
pub use quadratic::Quadratic;
pub use stationary::{Axis, Shape, Stationary};

use super::points::Block;

#[derive(Debug, Clone)]
pub enum Kernel {
    Stationary(Stationary),
    Quadratic(Quadratic),
    /// Of all latent coordinates.
    Linear,
    Sum(Vec<Kernel>),
    Product(Vec<Kernel>),
}

/// What a kernel is evaluated on.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub weights: &'a [f64],
    pub x: &'a [f64],
    pub block: Block<'a>,
}

/// The gradient that `backward` adds to.
pub enum Gradient<'a> {
    Theta(&'a mut [f64]),
    Point(&'a mut [f64]),
}

impl Kernel {
    /// The length of the tape, in blocks.
    pub fn slots(&self) -> usize {
        match self {
            Self::Stationary(_) => Stationary::SLOTS,
            Self::Quadratic(_) => Quadratic::SLOTS,
            Self::Linear => 1,
            Self::Sum(parts) | Self::Product(parts) => {
                1 + parts.iter().map(Self::slots).sum::<usize>()
            }
        }
    }

    pub fn forward(&self, row: Row, tape: &mut [f64]) {
        let len = row.block.len;
        match self {
            Self::Stationary(stationary) => stationary.forward(row, tape),
            Self::Quadratic(quadratic) => quadratic.forward(row, tape),
            Self::Linear => linear::forward(row, tape),
            Self::Sum(parts) | Self::Product(parts) => {
                let (values, mut rest) = tape.split_at_mut(len);
                for (index, part) in parts.iter().enumerate() {
                    part.forward(row, rest);
                    let pairs = values.iter_mut().zip(&rest[..len]);
                    match self {
                        _ if index == 0 => pairs.for_each(|(value, part)| *value = *part),
                        Self::Sum(_) => pairs.for_each(|(value, part)| *value += part),
                        _ => pairs.for_each(|(value, part)| *value *= part),
                    }
                    rest = &mut rest[part.slots() * len..];
                }
            }
        }
    }

    /// `pull` is zero in the padding.
    pub fn backward(&self, row: Row, tape: &[f64], pull: &[f64], gradient: &mut Gradient) {
        let len = row.block.len;
        match self {
            Self::Stationary(stationary) => stationary.backward(row, tape, pull, gradient),
            Self::Quadratic(quadratic) => quadratic.backward(row, tape, pull, gradient),
            Self::Linear => linear::backward(row, pull, gradient),
            Self::Sum(parts) => {
                for (part, tape) in with_tapes(parts, tape, len) {
                    part.backward(row, tape, pull, gradient);
                }
            }
            Self::Product(parts) => {
                for (index, (part, own_tape)) in with_tapes(parts, tape, len).enumerate() {
                    let mut pull = pull.to_vec();
                    for (_, (_, other)) in
                        with_tapes(parts, tape, len).enumerate().filter(|(i, _)| *i != index)
                    {
                        pull.iter_mut().zip(other).for_each(|(pull, value)| *pull *= value);
                    }
                    part.backward(row, own_tape, &pull, gradient);
                }
            }
        }
    }

    /// k(x, x). Adds `pull` times its gradient in x to `gradient`, unless that is empty.
    pub fn variance(&self, weights: &[f64], x: &[f64], pull: f64, gradient: &mut [f64]) -> f64 {
        match self {
            Self::Stationary(stationary) => stationary.variance(weights),
            Self::Quadratic(quadratic) => quadratic.variance(weights, x, pull, gradient),
            Self::Linear => linear::variance(x, pull, gradient),
            Self::Sum(parts) => {
                parts.iter().map(|part| part.variance(weights, x, pull, gradient)).sum()
            }
            Self::Product(parts) => {
                let product: f64 =
                    parts.iter().map(|part| part.variance(weights, x, 0.0, &mut [])).product();
                for part in parts {
                    let others = product / part.variance(weights, x, 0.0, &mut []);
                    part.variance(weights, x, pull * others, gradient);
                }
                product
            }
        }
    }

    pub fn stationary_parts(&self) -> Vec<&Stationary> {
        match self {
            Self::Stationary(stationary) => vec![stationary],
            Self::Quadratic(_) | Self::Linear => Vec::new(),
            Self::Sum(parts) | Self::Product(parts) => {
                parts.iter().flat_map(Self::stationary_parts).collect()
            }
        }
    }
}

fn with_tapes<'a>(
    parts: &'a [Kernel],
    tape: &'a [f64],
    len: usize,
) -> impl Iterator<Item = (&'a Kernel, &'a [f64])> {
    parts.iter().scan(len, move |start, part| {
        let own = &tape[*start..];
        *start += part.slots() * len;
        Some((part, own))
    })
}
