//! Random and damaged rules give a clear refusal or a space whose points are legal.
//! `ASKTELL_TEST_ROUNDS=100` makes this and the test of random spaces that many times longer.

use asktell_core::parse_bounds;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;

pub fn rounds() -> u64 {
    std::env::var("ASKTELL_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

fn pick<'a>(words: &'a str, rng: &mut Rng) -> &'a str {
    words.split(';').collect::<Vec<_>>().choose(rng).unwrap()
}

fn number(depth: u32, rng: &mut Rng) -> String {
    match rng.random_range(0..if depth == 0 { 2 } else { 7 }) {
        0 => pick("x;y;n;`time (h)`;off;batch;stir", rng).to_owned(),
        1 => pick("x;y;0;1;2;-1;0.5;7;1e300;1e-300", rng).to_owned(),
        2 => format!(
            "{}({})",
            pick("abs;sqrt;exp;log;tan;floor;nonzero;-", rng),
            number(depth - 1, rng)
        ),
        3 => format!(
            "{}({}, {})",
            pick("min;max;pow;nonzero", rng),
            number(depth - 1, rng),
            number(depth - 1, rng)
        ),
        4 => format!("({})", condition(depth - 1, rng)),
        _ => format!(
            "{} {} {}",
            number(depth - 1, rng),
            pick("+;-;*;/;%;^", rng),
            number(depth - 1, rng)
        ),
    }
}

fn condition(depth: u32, rng: &mut Rng) -> String {
    match rng.random_range(0..if depth == 0 { 3 } else { 5 }) {
        0 => pick(
            "stir;first != second;first == 'oil';größe < 'large';größe < 'small';n in [3, 4]",
            rng,
        )
        .to_owned(),
        1 | 2 => format!(
            "{} {} {}",
            number(depth, rng),
            pick("==;!=;<;<=;>;>=", rng),
            number(depth, rng)
        ),
        _ => {
            let joint = pick("and;or;or not", rng);
            format!("({}) {joint} {}", condition(depth - 1, rng), condition(depth - 1, rng))
        }
    }
}

fn check(rule: &str, rng: &mut Rng) -> bool {
    let _ = parse_bounds(rule);
    let space = match try_space(language::parameters(), &[rule]) {
        Ok(space) => space,
        Err(fault) => {
            assert!(
                fault.message.starts_with("column ") || fault.message.contains("no point"),
                "{rule}: {fault}"
            );
            return false;
        }
    };
    let region = whole(&space);
    let mut points = region.sample(rng, 3);
    let top: Vec<f64> = space.columns().iter().map(|_| rng.random_range(-0.2..1.2)).collect();
    points.extend(region.design(asktell_core::Design::Sobol, 0, 0, 2, 2));
    points.extend(region.snap(&top, rng));
    points.extend(region.neighbours(&points[0], rng));
    points.push(region.ascend(&points[0], &mut Hill(top), &ascent(&[1.0; 10]), rng).0);
    for point in points {
        assert_eq!(space.read_legal(&space.write(&point)), Ok(point), "{rule}");
    }
    true
}

#[test]
fn random_rules() {
    let mut accepted = 0;
    for seed in 0..1000 * rounds() {
        let rng = &mut rng(seed);
        let mut rule: Vec<char> = condition(rng.random_range(0..4), rng).chars().collect();
        while rng.random_bool(0.4) {
            let at = rng.random_range(0..=rule.len());
            let end = rule.len().min(at + rng.random_range(0..3));
            rule.splice(
                at..end,
                pick(";;(;);`;';\";,;[;=;.;e;≤;é;\u{a0};\0;\n;9; not ; in ", rng).chars(),
            );
        }
        let rule = String::from_iter(rule);
        let outcome = std::panic::catch_unwind(|| check(&rule, &mut super::rng(seed)));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}: {rule:?}")));
    }
    assert!(accepted > 300 * rounds(), "only {accepted} rules were accepted");
}
