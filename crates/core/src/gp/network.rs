//! A small network in front of a kernel (a deep kernel; Wilson et al., 2016).
//!
//! The features pass through as they are, and the network's outputs follow them. Each input is
//! divided by its own length scale, so the network is blind to parameters that the kernel ignores.
//! Without that, it would have weights enough to memorise a small study.

use std::array;

use super::InputTransform;
use super::kernel::Gradient;

#[derive(Debug)]
pub struct Network {
    /// The number of features.
    pub width: usize,
    /// Each numeric coordinate, and the index in θ of its ln(1/ℓ²).
    pub inputs: Vec<(usize, usize)>,
    /// The index in θ of a logarithm that is added to each of those.
    pub gain: usize,
    /// The index in θ of the output layer's weights. The biases follow, then each input's weights.
    pub first: usize,
}

impl Network {
    pub const HIDDEN: usize = 8;
    pub const OUTPUTS: usize = 2;

    /// The index in θ of the weights from all hidden units to an output.
    fn to_output(&self, output: usize) -> usize {
        self.first + output * Self::HIDDEN
    }

    fn biases(&self) -> usize {
        self.to_output(Self::OUTPUTS)
    }

    /// For each input: its coordinate, the indices in θ of its length scale and of its weights,
    /// and what it is multiplied by.
    fn gates(&self, theta: &[f64]) -> impl Iterator<Item = (usize, usize, usize, f64)> {
        let starts = (self.biases() + Self::HIDDEN..).step_by(Self::HIDDEN);
        self.inputs.iter().zip(starts).map(move |(&(coordinate, scale), weights)| {
            (coordinate, scale, weights, (0.5 * (theta[scale] + theta[self.gain])).exp())
        })
    }

    fn hidden(&self, theta: &[f64], features: &[f64]) -> [f64; Self::HIDDEN] {
        let mut sums: [f64; Self::HIDDEN] = array::from_fn(|unit| theta[self.biases() + unit]);
        for (coordinate, _, weights, gate) in self.gates(theta) {
            let input = gate * (features[coordinate] - 0.5);
            sums.iter_mut().zip(&theta[weights..]).for_each(|(sum, weight)| *sum += weight * input);
        }
        sums.map(f64::tanh)
    }
}

impl InputTransform for Network {
    fn width(&self) -> usize {
        self.width + Self::OUTPUTS
    }

    fn forward(&self, theta: &[f64], features: &[f64], latent: &mut [f64]) {
        latent[..self.width].copy_from_slice(features);
        let hidden = self.hidden(theta, features);
        for (output, value) in latent[self.width..].iter_mut().enumerate() {
            *value = crate::numerics::dot(&hidden, &theta[self.to_output(output)..]);
        }
    }

    fn backward(&self, theta: &[f64], features: &[f64], pull: &[f64], gradient: &mut Gradient) {
        let (hidden, (by_features, by_outputs)) =
            (self.hidden(theta, features), pull.split_at(self.width));
        let by_sums: [f64; Self::HIDDEN] = array::from_fn(|unit| {
            let through = |(output, pull)| pull * theta[self.to_output(output) + unit];
            by_outputs.iter().enumerate().map(through).sum::<f64>() * (1.0 - hidden[unit].powi(2))
        });
        let add = |totals: &mut [f64], terms: &[f64], factor: f64| {
            totals.iter_mut().zip(terms).for_each(|(total, term)| *total += factor * term);
        };
        match gradient {
            Gradient::Point(totals) => add(totals, by_features, 1.0),
            Gradient::Theta(totals) => {
                add(&mut totals[self.biases()..], &by_sums, 1.0);
                for (output, pull) in by_outputs.iter().enumerate() {
                    add(&mut totals[self.to_output(output)..], &hidden, *pull);
                }
            }
        }
        for (coordinate, scale, weights, gate) in self.gates(theta) {
            let input = gate * (features[coordinate] - 0.5);
            let by_input = crate::numerics::dot(&by_sums, &theta[weights..]);
            match gradient {
                Gradient::Point(totals) => totals[coordinate] += by_input * gate,
                Gradient::Theta(totals) => {
                    add(&mut totals[weights..], &by_sums, input);
                    totals[scale] += 0.5 * by_input * input;
                    totals[self.gain] += 0.5 * by_input * input;
                }
            }
        }
    }
}
