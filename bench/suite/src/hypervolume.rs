//! Hypervolume by slicing, independent of the optimiser's own.

/// The volume that the points dominate below the reference. Coordinates past the reference's are ignored.
pub fn hypervolume<'a>(points: impl Iterator<Item = &'a [f64]>, reference: &[f64]) -> f64 {
    let mut points: Vec<&[f64]> =
        points.filter(|p| p.iter().zip(reference).all(|(v, r)| v < r)).collect();
    let last = reference.len() - 1;
    points.sort_by(|a, b| a[last].total_cmp(&b[last]));
    if last == 0 {
        return points.first().map_or(0.0, |p| reference[0] - p[0]);
    }
    let covers = |a: &[f64], b: &[f64]| a[..last].iter().zip(b).all(|(a, b)| a <= b);
    let mut front: Vec<&[f64]> = Vec::new();
    let (mut volume, mut section) = (0.0, 0.0);
    for point in points {
        if front.iter().any(|other| covers(other, point)) {
            continue;
        }
        front.retain(|other| !covers(point, other));
        front.push(point);
        let wider = section_of(&front, &reference[..last]);
        volume += (wider - section) * (reference[last] - point[last]);
        section = wider;
    }
    volume
}

/// Gives the recursion one iterator type.
fn section_of(front: &[&[f64]], reference: &[f64]) -> f64 {
    hypervolume(front.iter().copied(), reference)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draw::Draw;

    #[test]
    fn equals_the_count_of_dominated_cells() {
        let mut draw = Draw::new("hypervolume", 0);
        for size in 2..=5 {
            let points: Vec<Vec<f64>> =
                (0..12).map(|_| (0..size).map(|_| draw.below(6) as f64).collect()).collect();
            let dominated = |cell: &u32| {
                points
                    .iter()
                    .any(|p| (0..size).all(|i| p[i as usize] <= f64::from(cell / 5u32.pow(i) % 5)))
            };
            let cells = (0..5u32.pow(size)).filter(dominated).count();
            assert_eq!(
                hypervolume(points.iter().map(Vec::as_slice), &vec![5.0; size as usize]),
                cells as f64
            );
        }
    }
}
