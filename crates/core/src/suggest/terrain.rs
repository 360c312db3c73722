//! A region as the search moves through it: within the model's embedding if it has one, and uphill
//! by the plan's optimiser. Every point that it returns is legal.

use serde_json::json;

use super::evolution;
use crate::embedding::Embedding;
use crate::space::{Ascent, Design, ParameterSpec, Point, Region, Space, Surface, features_of};
use crate::strategy::Optimizer;
use crate::{Problem, Rng};

pub struct Terrain<'a> {
    space: &'a Space,
    region: &'a Region<'a>,
    optimizer: Optimizer,
    /// With the unit cube of its places.
    embedding: Option<(Embedding, Space)>,
}

impl<'a> Terrain<'a> {
    pub fn new(problem: &'a Problem, region: &'a Region<'a>) -> Self {
        let embedding = Embedding::of(problem).map(|embedding| {
            let side =
                |k: usize| json!({"name": format!("y{k}"), "type": "float", "min": 0, "max": 1});
            let sides: Vec<ParameterSpec> =
                serde_json::from_value((0..embedding.dimension).map(side).collect())
                    .expect("floats");
            (embedding, Space::new(&sides, &[]).expect("a cube is a space"))
        });
        Self {
            space: problem.space(),
            region,
            optimizer: problem.plan().optimizer.value,
            embedding,
        }
    }

    fn embedded(&self) -> Option<(&Embedding, &Space, Region<'_>)> {
        let (embedding, cube) = self.embedding.as_ref()?;
        Some((embedding, cube, cube.region(&Default::default()).ok()?))
    }

    pub fn enumerate(&self, limit: usize) -> Option<Vec<Point>> {
        self.region.enumerate(limit)
    }

    /// The centre lies in every embedding.
    pub fn centre(&self, rng: &mut Rng) -> Option<Point> {
        self.region.centre(rng)
    }

    pub fn neighbours(&self, point: &Point, rng: &mut Rng) -> Vec<Point> {
        self.region.neighbours(point, rng)
    }

    /// The `index`-th point of a design that is stratified in blocks of `block`.
    pub fn design(
        &self,
        design: Design,
        seed: u64,
        index: usize,
        block: usize,
        rng: &mut Rng,
    ) -> Option<Point> {
        let Some((embedding, _, places)) = self.embedded() else {
            return self.region.design(design, seed, index, 1, block).pop();
        };
        let place = places.design(design, seed, index, 1, block).pop()?;
        self.region.snap(&embedding.features(place.values()), rng)
    }

    pub fn sample(&self, rng: &mut Rng, count: usize) -> Vec<Point> {
        let Some((embedding, _, places)) = self.embedded() else {
            return self.region.sample(rng, count);
        };
        let places = places.sample(rng, count).into_iter();
        places
            .filter_map(|place| self.region.snap(&embedding.features(place.values()), rng))
            .collect()
    }

    pub fn snap(&self, features: &[f64], rng: &mut Rng) -> Option<Point> {
        match &self.embedding {
            Some((embedding, _)) => {
                self.region.snap(&embedding.features(&embedding.locate(features)), rng)
            }
            None => self.region.snap(features, rng),
        }
    }

    /// Never returns a point that is worse than the start.
    pub fn ascend(
        &self,
        start: &Point,
        surface: &mut dyn Surface,
        ascent: &Ascent,
        rng: &mut Rng,
    ) -> (Point, f64) {
        let Some((embedding, cube, places)) = self.embedded() else {
            return self.climb(self.space, self.region, start, surface, ascent, rng);
        };
        let place = places.snap(&embedding.locate(&features_of(self.space, start)), rng);
        let ascent = Ascent { scales: &vec![0.3; embedding.dimension], ..*ascent };
        let peak = place.and_then(|place| {
            let mut lifted = Lifted { embedding, surface };
            let (peak, _) = self.climb(cube, &places, &place, &mut lifted, &ascent, rng);
            self.region.snap(&embedding.features(peak.values()), rng)
        });
        let [start, peak] = [start.clone(), peak.unwrap_or_else(|| start.clone())].map(|point| {
            let mut height = [0.0];
            surface.values(&features_of(self.space, &point), &mut height);
            (point, height[0])
        });
        if peak.1 > start.1 { peak } else { start }
    }

    fn climb(
        &self,
        space: &Space,
        region: &Region,
        start: &Point,
        surface: &mut dyn Surface,
        ascent: &Ascent,
        rng: &mut Rng,
    ) -> (Point, f64) {
        match self.optimizer {
            Optimizer::Cmaes => evolution::ascend(space, region, start, surface, ascent, rng),
            _ => region.ascend(start, surface, ascent, rng),
        }
    }
}

/// A surface as a function of the place in an embedding.
struct Lifted<'a> {
    embedding: &'a Embedding,
    surface: &'a mut dyn Surface,
}

impl Surface for Lifted<'_> {
    fn values(&mut self, places: &[f64], out: &mut [f64]) {
        let places = places.chunks(self.embedding.dimension);
        let features: Vec<f64> = places.flat_map(|place| self.embedding.features(place)).collect();
        self.surface.values(&features, out);
    }

    fn value_and_gradient(&mut self, place: &[f64], gradient: &mut [f64]) -> f64 {
        let features = self.embedding.features(place);
        let mut pull = vec![0.0; features.len()];
        let value = self.surface.value_and_gradient(&features, &mut pull);
        gradient.copy_from_slice(&self.embedding.pull_back(place, pull));
        value
    }
}
