//! Reading a program's last line as its result.

use asktell_core::{Objective, Settings};
use asktell_server::limits;
use serde_json::{Map, Value, json};

/// The fields of an observation, or why the line is no result.
pub fn read(line: &str, objectives: &[Objective], settings: &Settings) -> Result<Value, String> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let excerpt: String = line.chars().take(200).collect();
    let fields = match (line.parse::<f64>(), objectives) {
        _ if line.is_empty() => return Err("it printed no result".to_owned()),
        (Ok(number), [only]) => Map::from_iter([(only.name.clone(), json!(number))]),
        (Ok(_), _) => {
            return Err("it printed one number; several objectives need a JSON object".to_owned());
        }
        (Err(_), _) => serde_json::from_str(&without_bare_words(line)).map_err(|_| {
            format!("its last line is neither a number nor a JSON object: {excerpt}")
        })?,
    };
    let state = fields.get("state").filter(|_| !settings.contains_key("state"));
    let state = state.and_then(Value::as_str).map(str::to_owned);
    match state.as_deref() {
        Some("failed") => return Err(format!("it printed that it failed: {excerpt}")),
        Some("abandoned") => return Ok(json!({"state": "abandoned"})),
        _ => {}
    }
    for Objective { name, .. } in objectives {
        if fields.get(name).is_some_and(|value| !value.is_number()) {
            return Err(format!("`{name}` is not a finite number: {excerpt}"));
        }
    }
    if !objectives.iter().any(|objective| fields.contains_key(&objective.name)) {
        let names: Vec<_> = objectives.iter().map(|objective| objective.name.as_str()).collect();
        return Err(format!("its last line has no `{}`: {excerpt}", names.join("` or `")));
    }
    // The server would refuse the whole result for a metric that is named like a parameter.
    let is_metric = |(name, value): &(String, Value)| {
        value.is_number() && !settings.contains_key(name) && limits::label("", Some(name)).is_ok()
    };
    let (values, mut metadata): (Map<_, _>, Map<_, _>) = fields.into_iter().partition(is_metric);
    if json!(metadata).to_string().len() > limits::METADATA / 2 {
        metadata = Map::from_iter([("omitted".to_owned(), "too large to keep".into())]);
    }
    let mut observation = json!({"values": values, "metadata": metadata});
    if state.as_deref() == Some("stopped") {
        observation["state"] = "stopped".into();
    }
    Ok(observation)
}

/// Makes `null` of the `NaN` and `Infinity` that Python's `json` prints, so that one of them beside
/// the objective does not cost the result.
fn without_bare_words(mut rest: &str) -> String {
    let (mut text, mut in_string, mut escaped) = (String::new(), false, false);
    while let Some(letter) = rest.chars().next() {
        let words = ["NaN", "Infinity", "-Infinity"];
        if !in_string && let Some(after) = words.iter().find_map(|word| rest.strip_prefix(word)) {
            text += "null";
            rest = after;
            continue;
        }
        in_string ^= letter == '"' && !escaped;
        escaped = letter == '\\' && !escaped;
        text.push(letter);
        rest = &rest[letter.len_utf8()..];
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Value, String> {
        let loss = serde_json::from_value(json!({"name": "loss", "goal": "minimize"})).unwrap();
        super::read(line, &[loss], json!({"x": 3}).as_object().unwrap())
    }

    #[test]
    fn reads_numbers_and_objects() {
        for (line, number) in [("\u{feff} -.5 ", -0.5), ("1E-3", 0.001), (r#"{"loss": 2.5}"#, 2.5)]
        {
            assert_eq!(read(line).unwrap()["values"], json!({"loss": number}));
        }
        let told = read(r#"{"loss": 1, "x": 3, "aux": -Infinity, "note": "a \" NaN"}"#).unwrap();
        let metadata = json!({"x": 3, "aux": null, "note": "a \" NaN"});
        assert_eq!(told, json!({"values": {"loss": 1}, "metadata": metadata}));
    }

    #[test]
    fn guesses_nothing() {
        for (line, phrase) in [
            ("", "no result"),
            ("nan", "not a finite"),
            ("1e999", "not a finite"),
            (r#"{"loss": NaN}"#, "not a finite"),
            (r#"{"loss": "1"}"#, "not a finite"),
            (r#"{"los": 1}"#, "no `loss`"),
            ("loss: 0.5", "neither"),
            ("1,234", "neither"),
            ("[1]", "neither"),
        ] {
            assert!(read(line).unwrap_err().contains(phrase), "{line}");
        }
    }
}
