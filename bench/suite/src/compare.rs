//! The `compare` command: ratios of regret between files, paired by problem and seed. Below 1 is better.

use std::collections::HashMap;
use std::path::Path;

use crate::arguments::Arguments;
use crate::draw::{mean, square};
use crate::problems;
use crate::record::{self, Record};

/// The logarithm of regret plus the floor, over some part of a run.
type Measure = fn(&Record) -> f64;

fn at_end(run: &Record) -> f64 {
    run.log_regret(run.curve.len() - 1)
}

fn over_last_half(run: &Record) -> f64 {
    run.log_regret(run.curve.len() / 2)
}

/// Runs of one file, each with its partner in the base file.
struct Pairs<'a>(Vec<(&'a Record, &'a Record)>);

impl<'a> Pairs<'a> {
    fn new(runs: &'a [Record], base: &'a [Record]) -> Self {
        let partners: HashMap<_, _> =
            base.iter().map(|run| ((&run.problem, run.seed), run)).collect();
        Self(
            runs.iter()
                .filter_map(|run| Some((run, *partners.get(&(&run.problem, run.seed))?)))
                .collect(),
        )
    }

    fn only(&self, keep: impl Fn(&Record) -> bool) -> Self {
        Self(self.0.iter().copied().filter(|(run, _)| keep(run)).collect())
    }

    /// Clipped, so that one run that finds another basin does not decide a table.
    fn log_ratios(&self, measure: Measure) -> Vec<f64> {
        let limit = 10f64.ln();
        self.0
            .iter()
            .map(|(run, base)| (measure(run) - measure(base)).clamp(-limit, limit))
            .collect()
    }

    fn ratio(&self, measure: Measure) -> f64 {
        mean(&self.log_ratios(measure)).exp()
    }

    /// The standard error of [`Self::ratio`].
    fn error(&self, measure: Measure) -> f64 {
        let logs = self.log_ratios(measure);
        let centre = mean(&logs);
        let variance =
            logs.iter().map(|log| square(log - centre)).sum::<f64>() / (logs.len() as f64 - 1.0);
        centre.exp() * (variance / logs.len() as f64).sqrt()
    }

    /// Not clipped: most ratios to random search are below a tenth.
    fn against_random(&self) -> f64 {
        mean(&self.0.iter().map(|(run, _)| at_end(run) - run.random.ln()).collect::<Vec<_>>()).exp()
    }

    fn milliseconds(&self) -> f64 {
        let (seconds, asks) =
            self.0.iter().fold((0.0, 0), |(s, n), (run, _)| (s + run.ask_seconds, n + run.asks));
        1e3 * seconds / asks as f64
    }
}

fn cell(value: f64, width: usize, digits: usize) -> String {
    if value.is_nan() { format!(" {:>width$}", "-") } else { format!(" {value:width$.digits$}") }
}

pub fn command(words: &[String]) -> Result<(), String> {
    let arguments = Arguments::parse(words, &[], &["problems"])?;
    let runs =
        arguments.files.iter().map(|path| record::read(path)).collect::<Result<Vec<_>, _>>()?;
    let base = runs.first().ok_or("compare takes a base file, then any others")?;
    let mut files = Vec::new();
    for (path, runs) in arguments.files.iter().zip(&runs) {
        let pairs = Pairs::new(runs, base);
        if pairs.0.is_empty() {
            return Err(format!(
                "{path} has no run with a problem and seed of {}",
                arguments.files[0]
            ));
        }
        if let Some((run, _)) =
            pairs.0.iter().find(|(run, base)| (run.floor / base.floor - 1.0).abs() > 1e-6)
        {
            return Err(format!(
                "{path}: {} is not the problem that the base file ran",
                run.problem
            ));
        }
        files.push((
            Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            pairs,
        ));
    }
    let catalogue = problems::catalogue();
    let mut problems: Vec<(&str, &str)> =
        base.iter().map(|run| (run.group.as_str(), run.problem.as_str())).collect();
    problems.sort_by_key(|&(group, name)| {
        (catalogue.iter().position(|entry| entry.name == name).unwrap_or(usize::MAX), group, name)
    });
    problems.dedup();
    if arguments.has("problems") {
        print_problems(&files, &problems);
    }
    let mut groups: Vec<&str> = problems.iter().map(|&(group, _)| group).collect();
    groups.dedup();
    print_groups(&files, &groups);
    Ok(())
}

fn print_groups(files: &[(String, Pairs)], groups: &[&str]) {
    let width = files.iter().map(|(name, _)| name.len()).max().unwrap_or(0).max(10);
    let heads: String = groups.iter().map(|group| format!(" {group:>6.6}")).collect();
    let row = |name: &str, pairs: &Pairs, digits: usize, figure: &dyn Fn(&Pairs) -> f64| {
        let cells = groups
            .iter()
            .map(|group| cell(figure(&pairs.only(|run| run.group == *group)), 6, digits));
        format!("{name:width$}{}{}", cells.collect::<String>(), cell(figure(pairs), 6, 3))
    };
    let (base, others) = (&files[0].1, &files[1..]);
    println!("{:width$}{heads}    all      ±  runs ms/ask", files[0].0);
    println!("{}", row("ms/ask", base, 1, &|pairs| pairs.milliseconds()));
    println!("{}{:13}", row("to random", base, 3, &|pairs| pairs.against_random()), base.0.len());
    for (title, measure) in [("final", at_end as Measure), ("last half", over_last_half)] {
        if !others.is_empty() {
            println!("-- {title}");
        }
        for (name, pairs) in others {
            let (error, time) =
                (cell(pairs.error(measure), 6, 3), cell(pairs.milliseconds(), 6, 2));
            println!(
                "{}{error}{:6}{time}",
                row(name, pairs, 2, &|pairs| pairs.ratio(measure)),
                pairs.0.len()
            );
        }
    }
}

fn print_problems(files: &[(String, Pairs)], problems: &[(&str, &str)]) {
    let names: String = files.iter().map(|(name, _)| format!(" |{name:>29.29}")).collect();
    println!(
        "{:28}{names}\n{:28}{}",
        "",
        "",
        " |  final   half  random ms/ask".repeat(files.len())
    );
    for (_, problem) in problems {
        let cells = |(_, pairs): &(String, Pairs)| {
            let pairs = pairs.only(|run| run.problem == *problem);
            let ratios = cell(pairs.ratio(at_end), 6, 2) + &cell(pairs.ratio(over_last_half), 6, 2);
            format!(
                " |{ratios}{}{}",
                cell(pairs.against_random(), 7, 4),
                cell(pairs.milliseconds(), 6, 1)
            )
        };
        println!("{problem:28}{}", files.iter().map(cells).collect::<String>());
    }
    println!();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(seed: u64, curve: &[f32]) -> Record {
        let (group, problem, curve) = ("group".into(), "problem".into(), curve.to_vec());
        Record {
            group,
            problem,
            seed,
            dimensions: 2,
            floor: 1.0,
            random: 8.0,
            asks: 4,
            ask_seconds: 0.02,
            curve,
        }
    }

    #[test]
    fn ratios_are_paired_floored_and_clipped() {
        let base = [run(0, &[9.0, 9.0, 7.0, 1.0]), run(1, &[999.0; 4])];
        let other = [run(1, &[0.0; 4]), run(2, &[5.0; 4]), run(0, &[9.0, 9.0, 7.0, 4.0])];
        let pairs = Pairs::new(&other, &base);
        let close = |found: f64, expected: f64| {
            assert!((found - expected).abs() < 1e-12, "{found} is not {expected}")
        };
        close(pairs.ratio(at_end), (0.1f64 * 2.5).sqrt());
        close(pairs.ratio(over_last_half), (0.1 * 2.5f64.sqrt()).sqrt());
        close(pairs.error(at_end), 0.5 * 25f64.ln() / 2.0);
        close(pairs.against_random(), 5f64.sqrt() / 8.0);
        close(pairs.milliseconds(), 5.0);
    }
}
