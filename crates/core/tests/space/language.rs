//! What rules mean, and how mistakes in them are reported.

use asktell_core::parse_bounds;

use super::*;

pub fn parameters() -> Value {
    json!([
        {"name": "x", "type": "float", "min": -10, "max": 10},
        {"name": "y", "type": "float", "min": 0, "max": 10},
        {"name": "n", "type": "int", "min": 0, "max": 20},
        {"name": "time (h)", "type": "float", "min": 0, "max": 10},
        {"name": "größe", "type": "ordinal", "values": ["small", "medium", "large"]},
        {"name": "first", "type": "categorical", "values": ["water", "oil", "it's"]},
        {"name": "second", "type": "categorical", "values": ["oil", "water"]},
        {"name": "batch", "type": "categorical", "values": [64, 16]},
        {"name": "stir", "type": "categorical", "values": [false, true]},
        {"name": "off", "type": "float", "min": 1, "max": 2, "when": {"stir": false}},
    ])
}

#[test]
fn rules_mean_what_they_mean_on_paper() {
    let settings = object(json!({
        "x": 0.1, "y": 0.2, "n": 12, "time (h)": 0, "größe": "medium", "first": "oil", "second": "oil", "batch": 16, "stir": true
    }));
    let holds = |rule: &str| {
        // The other branch keeps each rule satisfiable.
        let space = space(parameters(), &[&format!("({rule}) or n == 20")]);
        space.is_legal(&space.read(&settings).unwrap().0)
    };
    let true_rules = [
        "x + y == 0.3",
        "x + y <= .3",
        "not x + y > 0.3",
        "0 < x < y <= 2e-1",
        "x != y",
        "n - 2 - 3 == 7",
        "n / 2 / 3 == 2",
        "2 + n * 2 == 26",
        "24 / n * 2 == 4",
        "-n^2 == -144",
        "2^3^2 == n + 500",
        "n ** -1 < 0.1",
        "n % 5 == 2 and -n % 5 == 3",
        "(x + y) % 0.1 == 0",
        "floor((x + 0.6) / 0.1) == 7",
        "sqrt(n + 4) == 4",
        "log(exp(x)) == x",
        "log10(x) == -1",
        "pow(n, 2) == 144",
        "abs(x - y) <= 0.1",
        "max(x, y, 0) <= 0.2",
        "min(x, y) < 0.15",
        "sum(x, y, n) == 12.3",
        "x * `time (h)` == 0",
        "nonzero(x, y, `time (h)`, off, n - 12) == 2",
        "(x > 0) + (y > 0) + (n > 15) == 2",
        "off == 0",
        "n == 12 or n == 1 and n == 2",
        "n in [4, 12] AND n not in (5, 6)",
        "first == 'oil'",
        "\"water\" != first",
        "first != 'it''s'",
        "first in ['oil', 'water']",
        "first == second",
        "größe > 'small' and größe <= 'medium' and 'large' > größe and größe >= 'medium'",
        "batch == 16 and batch * n <= 192",
        "stir and stir == true and stir + 1 == 2",
        "(first == 'oil') * 5 + n == 17",
    ];
    for rule in true_rules {
        assert!(holds(rule), "{rule}");
        assert!(!holds(&format!("not ({rule})")), "not {rule}");
    }
    for undefined in
        ["x / `time (h)` > 1", "not x / `time (h)` > 1", "log(-x) < 0", "sqrt(-x) != 0"]
    {
        assert!(!holds(undefined), "{undefined}");
    }
}

#[test]
fn mistakes_point_at_their_column() {
    for (rule, column, words) in [
        ("", 1, "expected a number"),
        ("x + y", 1, "expected a comparison"),
        ("x + y = 1", 7, "=="),
        ("x + * y < 1", 5, "expected a number"),
        ("2x < 1", 2, "multiply with *"),
        ("x < 1 && y < 1", 7, "`and`"),
        ("(x + y < 1", 11, "or )"),
        ("x < 1e999", 5, "too large"),
        ("x / 0 < 1", 5, "divides by zero"),
        ("x < log(0)", 5, "undefined"),
        ("größe == 'small' and secnd == 'oil'", 22, "did you mean `second`"),
        ("time < 1", 1, "`time (h)` in backquotes"),
        ("`time (h) < 1", 1, "never closed"),
        ("first == oil", 10, "in quotes: 'oil'"),
        ("first == 'oyl'", 10, "did you mean \"oil\""),
        ("batch != 32", 10, "not a value"),
        ("first < 'oil'", 9, "no order"),
        ("first + 1 < 2", 1, "not a number"),
        ("x == 'oil'", 6, "categorical"),
        ("sqr(x) < 1", 1, "did you mean `sqrt`"),
        ("log(x, 2) < 1", 1, "one argument"),
    ] {
        let fault = try_space(parameters(), &["x < 5", rule]).unwrap_err();
        assert_fault(&fault, "constraints[1]", words);
        assert_fault(&fault, "constraints[1]", &format!("column {column} "));
    }
}

#[test]
fn limits_are_refusals_and_what_is_within_them_works() {
    let refused = |rule: String, words: &str| {
        assert_fault(&try_space(parameters(), &[&rule]).unwrap_err(), "constraints[0]", words);
    };
    for opener in ["(", "-", "not ", "abs(", "x^", "x in ["] {
        refused(opener.repeat(2000) + "x", "64 levels");
    }
    refused(format!("x{} < 1", " + x".repeat(5000)), "16 KiB");
    refused(format!("{}x{}", "0 <= (".repeat(40), ") <= 1".repeat(40)), "repeats too much");
    refused(format!("{}x{} < 1", "nonzero(".repeat(40), ")".repeat(40)), "repeats too much");
    assert_fault(&try_space(parameters(), &["x < 1"; 1001]).unwrap_err(), "constraints", "1,000");

    let long = ["+x", "*x", "%y", "<=x"].map(|link| format!("x{} <= 1", link.repeat(5000)));
    for rule in long.into_iter().chain([format!("{}x{} < 1", "abs(".repeat(64), ")".repeat(64))]) {
        let space = space(parameters(), &[&rule]);
        assert!(space.is_legal(&whole(&space).centre(&mut rng(0)).unwrap()));
    }
}

#[test]
fn outcome_constraints() {
    let read = |text: &str| -> Vec<_> {
        parse_bounds(text)
            .unwrap()
            .into_iter()
            .map(|bound| (bound.metric, bound.limit, bound.upper, bound.strict))
            .collect()
    };
    assert_eq!(read("density <= 8.1"), [("density".into(), 8.1, true, false)]);
    assert_eq!(read("-3 < `log P`"), [("log P".into(), -3.0, false, true)]);
    assert_eq!(
        read("2 <= ph < 9"),
        [("ph".into(), 2.0, false, false), ("ph".into(), 9.0, true, true)]
    );
    for (text, words) in [
        ("ph == 7", "never exact"),
        ("a + b < 1", "column 1 "),
        ("a < b", "column 5 "),
        ("a", "one metric"),
    ] {
        assert_fault(&parse_bounds(text).unwrap_err(), "", words);
    }
}
