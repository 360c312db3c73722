//! Finds the best known optimum of a cheap continuous function by brute force.

use crate::draw::Draw;
use crate::task::Task;

const SAMPLES: usize = 2000;
const STARTS: usize = 16;

impl Task {
    /// Sets the optimum by compass search from the hints and from the best of many random points.
    pub fn searched(self, hints: &[Vec<f64>], draw: &mut Draw) -> Self {
        let scored = |x: Vec<f64>| (self.value(&x), x);
        let mut starts: Vec<_> = (0..SAMPLES).map(|_| scored(self.sample(draw))).collect();
        starts.sort_by(|a, b| a.0.total_cmp(&b.0));
        starts.truncate(STARTS);
        starts.extend(hints.iter().cloned().map(scored));
        let rough = starts.into_iter().map(|start| self.descend(start, 0.1, 5e-3));
        let best = rough.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a start");
        let (optimum, argmin) = self.descend(best, 5e-3, 1e-6);
        self.best(optimum, &argmin)
    }

    /// Steps are shares of an axis's width. In a mixture, what one input gains another loses.
    fn descend(
        &self,
        (mut value, mut x): (f64, Vec<f64>),
        mut step: f64,
        last_step: f64,
    ) -> (f64, Vec<f64>) {
        let inputs = || (0..x.len()).map(Some);
        let moves: Vec<(Option<usize>, Option<usize>)> = match self.total {
            Some(_) => inputs()
                .flat_map(|up| inputs().map(move |down| (up, down)))
                .filter(|m| m.0 != m.1)
                .collect(),
            None => inputs().flat_map(|i| [(i, None), (None, i)]).collect(),
        };
        while step > last_step {
            let before = value;
            for &(up, down) in &moves {
                let rise = up.map_or(f64::INFINITY, |i| {
                    (self.axes[i].max - x[i]).min(step * self.axes[i].width())
                });
                let fall = down.map_or(f64::INFINITY, |i| {
                    (x[i] - self.axes[i].min).min(step * self.axes[i].width())
                });
                let mut moved = x.clone();
                up.into_iter().for_each(|i| moved[i] += rise.min(fall));
                down.into_iter().for_each(|i| moved[i] -= rise.min(fall));
                let found = self.value(&moved);
                if found < value {
                    (value, x) = (found, moved);
                }
            }
            if value == before {
                step /= 2.0;
            }
        }
        (value, x)
    }
}
