//! The part of a region that lies in the model's [`Embedding`].

use serde_json::json;

use super::{SearchDomain, WholeRegion};
use crate::model::Embedding;
use crate::space::{Ascent, Design, ParameterSpec, Point, Space, Surface, features_of};
use crate::{Problem, Rng};

/// The length scale by which a climb in the embedding sizes its steps.
const SCALE: f64 = 0.3;

pub struct Embedded<'a> {
    outer: WholeRegion<'a>,
    embedding: Embedding,
    /// The unit cube of the embedding's places.
    cube: Space,
}

impl<'a> Embedded<'a> {
    pub fn new(problem: &Problem, outer: WholeRegion<'a>) -> Self {
        let embedding = Embedding::of(problem).expect("the model has an embedding");
        let side = |k: usize| json!({"name": format!("y{k}"), "type": "float", "min": 0, "max": 1});
        let sides: Vec<ParameterSpec> =
            serde_json::from_value((0..embedding.dimension).map(side).collect()).expect("floats");
        Self { outer, embedding, cube: Space::new(&sides, &[]).expect("a cube is a space") }
    }

    fn in_cube<T>(&self, work: impl FnOnce(WholeRegion) -> T) -> T {
        let region = &self.cube.region(&Default::default()).expect("a cube has no rules");
        work(WholeRegion { space: &self.cube, region, optimizer: self.outer.optimizer })
    }

    fn lift(&self, place: &[f64], rng: &mut Rng) -> Option<Point> {
        self.outer.snap(&self.embedding.features(place), rng)
    }
}

impl SearchDomain for Embedded<'_> {
    fn design(
        &self,
        design: Design,
        seed: u64,
        index: usize,
        block: usize,
        rng: &mut Rng,
    ) -> Option<Point> {
        let place = self.in_cube(|cube| cube.design(design, seed, index, block, rng))?;
        self.lift(place.values(), rng)
    }

    fn sample(&self, rng: &mut Rng, count: usize) -> Vec<Point> {
        let places = self.in_cube(|cube| cube.sample(rng, count));
        places.iter().filter_map(|place| self.lift(place.values(), rng)).collect()
    }

    fn snap(&self, features: &[f64], rng: &mut Rng) -> Option<Point> {
        self.lift(&self.embedding.locate(features), rng)
    }

    fn ascend(
        &self,
        start: &Point,
        surface: &mut dyn Surface,
        ascent: &Ascent,
        rng: &mut Rng,
    ) -> (Point, f64) {
        let (space, embedding) = (self.outer.space, &self.embedding);
        let ascent = Ascent { scales: &vec![SCALE; embedding.dimension], ..*ascent };
        let peak = self.in_cube(|cube| {
            let place = cube.snap(&embedding.locate(&features_of(space, start)), rng)?;
            let (peak, _) = cube.ascend(&place, &mut Lifted { embedding, surface }, &ascent, rng);
            self.lift(peak.values(), rng)
        });
        let [start, peak] = [start.clone(), peak.unwrap_or_else(|| start.clone())].map(|point| {
            let mut height = [0.0];
            surface.values(&features_of(space, &point), &mut height);
            (point, height[0])
        });
        if peak.1 > start.1 { peak } else { start }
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
        gradient.copy_from_slice(&self.embedding.vjp(place, pull));
        value
    }
}
