//! Problems made from laboratories' published measurements. bench/README.md says where the files come from.

use std::collections::HashMap;
use std::path::Path;

use super::{Entry, lab};
use crate::axis::{Axis, Kind};
use crate::draw::{Draw, Matrix, mean, square};
use crate::task::Task;

/// The name of the file, the sign that makes its result one to minimise, and what its inputs sum to.
const CAMPAIGNS: [(&str, f64, Option<f64>); 3] = [
    ("p3ht", -1.0, Some(100.0)),
    ("perovskite", 1.0, Some(1.0)),
    ("silver_nanoparticles", 1.0, None),
];

pub fn entries(folder: &Path) -> Result<Vec<Entry>, String> {
    let screen = Screen::read(&folder.join("suzuki.csv"))?;
    let mut entries = vec![Entry::new("measured", "suzuki", move |draw| screen.task(draw))];
    for (name, sign, total) in CAMPAIGNS {
        let campaign = Campaign::read(&folder.join(format!("{name}.csv")), sign)?;
        let copy = campaign.clone();
        entries
            .push(Entry::new("measured", &format!("{name}-rows"), move |draw| copy.choice(draw)));
        entries.push(Entry::new("measured", &format!("{name}-surface"), move |draw| {
            campaign.surface(total, draw)
        }));
    }
    Ok(entries)
}

/// The inputs and the result of each row below the header. These files quote nothing.
fn rows(path: &Path) -> Result<Vec<(Vec<String>, f64)>, String> {
    let text =
        std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut lines = text.lines().filter(|line| !line.is_empty());
    let width = lines.next().map_or(0, |header| header.split(',').count());
    let row = |line: &str| {
        let mut cells: Vec<String> = line.split(',').map(String::from).collect();
        if cells.len() != width {
            return Err(format!("{}: expected {width} cells in {line:?}", path.display()));
        }
        let result = number(&cells.remove(width - 1), path)?;
        Ok((cells, result))
    };
    let rows = lines.map(row).collect::<Result<Vec<_>, _>>()?;
    if rows.is_empty() || width < 3 {
        return Err(format!(
            "{}: expected a header and rows of inputs and a result",
            path.display()
        ));
    }
    Ok(rows)
}

fn number(cell: &str, path: &Path) -> Result<f64, String> {
    cell.parse().map_err(|_| format!("{}: {cell:?} is not a number", path.display()))
}

/// Yields by the levels of categorical factors. The file's first column numbers its rows.
struct Screen {
    sizes: Vec<usize>,
    yields: HashMap<Vec<usize>, f64>,
}

impl Screen {
    fn read(path: &Path) -> Result<Self, String> {
        let rows = rows(path)?;
        let mut codes = vec![HashMap::new(); rows[0].0.len() - 1];
        let mut yields = HashMap::new();
        for (cells, result) in &rows {
            let levels = codes.iter_mut().zip(&cells[1..]).map(|(codes, label)| {
                let next = codes.len();
                *codes.entry(label).or_insert(next)
            });
            yields.insert(levels.collect(), *result);
        }
        Ok(Self { sizes: codes.iter().map(HashMap::len).collect(), yields })
    }

    fn task(&self, draw: &mut Draw) -> Task {
        let orders: Vec<_> = self.sizes.iter().map(|&size| draw.permutation(size)).collect();
        lab::table(
            self.sizes.iter().map(|&size| Axis::levels(Kind::Category, size)).collect(),
            50,
            |x| {
                let levels: Vec<usize> =
                    x.iter().zip(&orders).map(|(&i, order)| order[i]).collect();
                -self.yields.get(&levels).unwrap_or(&0.0)
            },
        )
    }
}

/// Distinct numeric settings with the mean of their replicates.
#[derive(Clone)]
struct Campaign {
    axes: Vec<Axis>,
    points: Matrix,
    results: Vec<f64>,
}

impl Campaign {
    fn read(path: &Path, sign: f64) -> Result<Self, String> {
        let (mut points, mut replicates) = (Matrix::new(), Matrix::new());
        for (cells, result) in rows(path)? {
            let point =
                cells.iter().map(|cell| number(cell, path)).collect::<Result<Vec<_>, _>>()?;
            match points.iter().position(|seen| *seen == point) {
                Some(i) => replicates[i].push(result),
                None => {
                    points.push(point);
                    replicates.push(vec![result]);
                }
            }
        }
        let axis = |i: usize| {
            let column = || points.iter().map(|point| point[i]);
            Axis::float(
                column().fold(f64::INFINITY, f64::min),
                column().fold(f64::NEG_INFINITY, f64::max),
            )
        };
        let axes = (0..points[0].len()).map(axis).collect();
        Ok(Self {
            axes,
            points,
            results: replicates.iter().map(|values| sign * mean(values)).collect(),
        })
    }

    /// A choice among the measured rows.
    fn choice(&self, draw: &mut Draw) -> Task {
        let Self { axes, points, results } = self.clone();
        let f = move |x: &[f64]| {
            results[points.iter().position(|point| point == x).expect("a candidate was chosen")]
        };
        let best = (0..self.results.len())
            .min_by(|&a, &b| self.results[a].total_cmp(&self.results[b]))
            .unwrap_or(0);
        let candidates =
            draw.permutation(self.points.len()).iter().map(|&i| self.points[i].clone()).collect();
        let task = Task { candidates, ..Task::single(axes, 30, f) };
        task.best(self.results[best], &self.points[best])
            .tolerance(0.01 * (mean(&self.results) - self.results[best]))
    }

    /// Kernel ridge regression through the rows stands in for the laboratory.
    fn surface(&self, total: Option<f64>, draw: &mut Draw) -> Task {
        const LENGTH: f64 = 0.3;
        const RIDGE: f64 = 0.05;
        let Self { axes, points, results } = self.clone();
        let matern = move |a: &[f64], b: &[f64]| {
            let distance = axes
                .iter()
                .enumerate()
                .map(|(i, axis)| square((a[i] - b[i]) / axis.width()))
                .sum::<f64>();
            let r = (3.0 * distance).sqrt() / LENGTH;
            (1.0 + r) * (-r).exp()
        };
        let level = mean(&results);
        let mut gram: Matrix =
            points.iter().map(|a| points.iter().map(|b| matern(a, b)).collect()).collect();
        gram.iter_mut().enumerate().for_each(|(i, row)| row[i] += RIDGE);
        let weights = solve(gram, results.iter().map(|result| result - level).collect());
        let f = move |x: &[f64]| {
            level + points.iter().zip(&weights).map(|(p, w)| w * matern(p, x)).sum::<f64>()
        };
        let task = Task { total, ..Task::single(self.axes.clone(), 40, f) };
        // The same search for every seed, since the surface is the same.
        task.searched(&[], &mut Draw::new("surface", 0)).noisy(0.03, draw)
    }
}

/// Gauss-Jordan elimination. A positive definite matrix needs no pivoting.
fn solve(mut matrix: Matrix, mut right: Vec<f64>) -> Vec<f64> {
    for i in 0..right.len() {
        let pivot = matrix[i].clone();
        for (j, row) in matrix.iter_mut().enumerate().filter(|(j, _)| *j != i) {
            let factor = row[i] / pivot[i];
            row[i..].iter_mut().zip(&pivot[i..]).for_each(|(v, p)| *v -= factor * p);
            right[j] -= factor * right[i];
        }
    }
    right.iter().enumerate().map(|(i, v)| v / matrix[i][i]).collect()
}
