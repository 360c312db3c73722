//! Input maps: learned transformations of the features, in front of a kernel.

use std::fmt::Debug;

use super::kernel::Gradient;

pub trait InputTransform: Debug + Send + Sync {
    /// The number of latent coordinates.
    fn width(&self) -> usize;

    /// Whether the first latent coordinates still stand for the features, one for each.
    fn keeps_axes(&self) -> bool {
        true
    }

    fn forward(&self, theta: &[f64], features: &[f64], latent: &mut [f64]);

    /// Adds the gradient of `pull` · latent, in θ or in the features.
    fn backward(&self, theta: &[f64], features: &[f64], pull: &[f64], gradient: &mut Gradient);
}

/// Adds to each numeric coordinate a share of each other one. With a length scale for every latent
/// coordinate, that gives any metric, so the model can follow ridges that run across the axes.
#[derive(Debug)]
pub struct LinearInputTransform {
    pub width: usize,
    pub coordinates: Vec<usize>,
    /// The index in θ of the first of the d(d − 1) shares.
    pub first: usize,
}

impl LinearInputTransform {
    /// Calls `visit` with the index in θ of each share, the coordinate that it adds to, and its source.
    fn each_share(&self, mut visit: impl FnMut(usize, usize, usize)) {
        let mut index = self.first;
        for &to in &self.coordinates {
            for &from in self.coordinates.iter().filter(|&&from| from != to) {
                visit(index, to, from);
                index += 1;
            }
        }
    }
}

impl InputTransform for LinearInputTransform {
    fn width(&self) -> usize {
        self.width
    }

    fn forward(&self, theta: &[f64], features: &[f64], latent: &mut [f64]) {
        latent.copy_from_slice(features);
        self.each_share(|share, to, from| latent[to] += theta[share] * (features[from] - 0.5));
    }

    fn backward(&self, theta: &[f64], features: &[f64], pull: &[f64], gradient: &mut Gradient) {
        match gradient {
            Gradient::Theta(by_theta) => {
                self.each_share(|share, to, from| {
                    by_theta[share] += pull[to] * (features[from] - 0.5)
                });
            }
            Gradient::Point(by_feature) => {
                by_feature.iter_mut().zip(pull).for_each(|(total, pull)| *total += pull);
                self.each_share(|share, to, from| by_feature[from] += pull[to] * theta[share]);
            }
        }
    }
}
