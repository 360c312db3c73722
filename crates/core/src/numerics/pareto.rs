//! Pareto fronts and the volumes around them. Larger is better in every coordinate.

mod rays;

use rand::SeedableRng;

use crate::Rng;
pub use rays::Rays;

/// An exact volume of more boxes than this takes longer than the estimate.
const MOST_BOXES: usize = 20_000;
/// An estimate tests about this many pairs of a point and a direction, in about a tenth of a second.
const MOST_TESTS: usize = 20_000_000;
/// Its error is then between a few per cent and a fraction of one.
const DIRECTIONS: (usize, usize) = (1000, 50_000);

/// The indices of the points that no other dominates, ascending. Equal points all stay.
pub fn front(points: &[Vec<f64>]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..points.len()).collect();
    order.sort_by(|&a, &b| points[b].partial_cmp(&points[a]).unwrap_or(std::cmp::Ordering::Equal));
    let mut kept: Vec<usize> = Vec::new();
    for index in order {
        let point = &points[index];
        let dominates = |&other: &usize| {
            points[other].iter().zip(point).all(|(theirs, ours)| theirs >= ours)
                && points[other] != *point
        };
        // In this order, with two coordinates, only the last point kept can dominate.
        let rivals = if point.len() <= 2 { kept.len().saturating_sub(1) } else { 0 };
        if !kept[rivals..].iter().rev().any(dominates) {
            kept.push(index);
        }
    }
    kept.sort_unstable();
    kept
}

/// The points that [`front`] picks.
pub fn front_points(points: &[Vec<f64>]) -> Vec<Vec<f64>> {
    front(points).into_iter().map(|index| points[index].clone()).collect()
}

/// Disjoint boxes that cover all that lies above a reference point and that no point dominates.
///
/// There is one for each local lower bound (Lacour, Klamroth and Fonseca, 2017): n + 1 with two
/// coordinates, and 2n + 1 with three.
pub struct Boxes {
    /// By coordinate: the reference, then the points' values in ascending order.
    pub levels: Vec<Vec<f64>>,
    /// Box by box and coordinate by coordinate, indices into `levels`. One past the end is infinity.
    pub sides: Vec<(u32, u32)>,
}

impl Boxes {
    /// `None` if there would be more than `limit` boxes.
    pub fn above(points: &[Vec<f64>], reference: &[f64], limit: usize) -> Option<Self> {
        let m = reference.len();
        let inside =
            |point: &&Vec<f64>| point.iter().zip(reference).all(|(value, least)| value > least);
        let mut points: Vec<&Vec<f64>> = points.iter().filter(inside).collect();
        points.sort_by(|a, b| b[0].total_cmp(&a[0]));
        let n = points.len();
        // Ranks break ties, which the algorithm cannot take. Rows n.. stand for the reference's faces.
        let mut ranks = vec![n as u32 + 1; (n + m) * m];
        let mut levels = Vec::new();
        for j in 0..m {
            let mut order: Vec<usize> = (0..n).rev().collect();
            order.sort_by(|&a, &b| points[a][j].total_cmp(&points[b][j]));
            for (rank, &i) in order.iter().enumerate() {
                ranks[i * m + j] = rank as u32 + 1;
            }
            ranks[(n + j) * m + j] = 0;
            levels.push(
                [reference[j]].into_iter().chain(order.iter().map(|&i| points[i][j])).collect(),
            );
        }
        let rank = |point: usize, j: usize| ranks[point * m + j];
        // A bound is the point that defines each of its coordinates. Points come in descending first
        // coordinate, so a bound that one of them defines there is final.
        let (mut open, mut done): (Vec<usize>, Vec<usize>) = ((n..n + m).collect(), Vec::new());
        for point in 0..n {
            let mut next = Vec::with_capacity(open.len() + m * m);
            for bound in open.chunks(m) {
                if (0..m).any(|j| rank(point, j) < rank(bound[j], j)) {
                    next.extend_from_slice(bound);
                    continue;
                }
                for j in
                    (0..m).filter(|&j| (0..m).all(|k| k == j || rank(point, j) < rank(bound[k], j)))
                {
                    let list = if j == 0 { &mut done } else { &mut next };
                    list.extend((0..m).map(|k| if k == j { point } else { bound[k] }));
                }
            }
            open = next;
            if open.len() + done.len() > limit * m {
                return None;
            }
        }
        let top = |bound: &[usize], j: usize| {
            (0..j).map(|k| rank(bound[k], j)).min().unwrap_or(n as u32 + 1)
        };
        let bounds = done.chunks(m).chain(open.chunks(m));
        let sides = bounds
            .flat_map(|bound| (0..m).map(move |j| (rank(bound[j], j), top(bound, j))))
            .collect();
        Some(Self { levels, sides })
    }

    /// The volume under the boxes, along the first coordinate: all that the points dominate.
    fn volume_below(&self) -> f64 {
        let length = |j: usize, from: u32, to: u32| {
            self.levels[j][to as usize] - self.levels[j][from as usize]
        };
        let raised = self.sides.chunks(self.levels.len()).filter(|sides| sides[0].0 > 0);
        raised.fold(0.0, |total, sides| {
            let base: f64 = (1..sides.len()).map(|j| length(j, sides[j].0, sides[j].1)).product();
            total + base * length(0, 0, sides[0].0)
        })
    }
}

/// The volume that the points dominate above the reference: exact, or where that would take too
/// long (many points in many coordinates) a repeatable estimate.
pub fn hypervolume(points: &[Vec<f64>], reference: &[f64]) -> f64 {
    let limit = if reference.len() <= 3 { 2 * points.len() + 1 } else { MOST_BOXES };
    match Boxes::above(points, reference, limit) {
        Some(boxes) => boxes.volume_below(),
        None => estimated_hypervolume(points, reference),
    }
}

fn estimated_hypervolume(points: &[Vec<f64>], reference: &[f64]) -> f64 {
    let extent = |j: usize| points.iter().map(|point| point[j] - reference[j]).fold(0.0, f64::max);
    let extents: Vec<f64> = (0..reference.len()).map(extent).collect();
    let directions = (MOST_TESTS / points.len()).clamp(DIRECTIONS.0, DIRECTIONS.1);
    Rays::new(reference.to_vec(), &extents, directions, &mut Rng::seed_from_u64(0)).gain(points)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// Points with whole coordinates up to 5, so that ties abound and volumes are counts of cells.
    fn lattice_points(m: usize, seed: u64) -> Vec<Vec<f64>> {
        let mut rng = Rng::seed_from_u64(seed);
        (0..12).map(|_| (0..m).map(|_| rng.random_range(0..=5) as f64).collect()).collect()
    }

    fn cell_centres(m: usize) -> impl Iterator<Item = Vec<f64>> {
        (0..6usize.pow(m as u32))
            .map(move |i| (0..m).map(|j| (i / 6usize.pow(j as u32) % 6) as f64 + 0.5).collect())
    }

    fn covers(a: &[f64], b: &[f64]) -> bool {
        a.iter().zip(b).all(|(a, b)| a >= b)
    }

    #[test]
    fn the_front_is_what_nothing_dominates() {
        for (m, seed) in (1..5).flat_map(|m| (0..20).map(move |seed| (m, seed))) {
            let points = lattice_points(m, seed);
            let beaten = |i: &usize| {
                points.iter().any(|other| covers(other, &points[*i]) && *other != points[*i])
            };
            assert_eq!(
                front(&points),
                (0..points.len()).filter(|i| !beaten(i)).collect::<Vec<_>>()
            );
        }
    }

    #[test]
    fn each_cell_is_dominated_or_in_exactly_one_box() {
        for (m, seed) in (2..5).flat_map(|m| (0..20).map(move |seed| (m, seed))) {
            let (points, reference) = (lattice_points(m, seed), vec![0.0; m]);
            let boxes = Boxes::above(&points, &reference, 10_000).unwrap();
            let level = |j: usize, i: u32| {
                boxes.levels[j].get(i as usize).copied().unwrap_or(f64::INFINITY)
            };
            let mut dominated_cells = 0;
            for cell in cell_centres(m) {
                let holds = |sides: &&[(u32, u32)]| {
                    (0..m).all(|j| level(j, sides[j].0) < cell[j] && cell[j] < level(j, sides[j].1))
                };
                let dominated = usize::from(points.iter().any(|point| covers(point, &cell)));
                assert_eq!(boxes.sides.chunks(m).filter(holds).count() + dominated, 1);
                dominated_cells += dominated;
            }
            assert_eq!(hypervolume(&points, &reference), dominated_cells as f64);
        }
    }

    #[test]
    fn the_estimate_is_close_to_the_exact_volume() {
        let (points, reference) = (lattice_points(5, 1), [-1.0; 5]);
        let ratio = estimated_hypervolume(&points, &reference) / hypervolume(&points, &reference);
        assert!((ratio - 1.0).abs() < 0.02, "{ratio}");
    }
}
