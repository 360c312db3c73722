//! Putting a trial's values into the command's arguments.

use asktell_core::{Settings, did_you_mean};
use asktell_server::api::Study;

use crate::table::plain;

pub struct Template {
    arguments: Vec<String>,
    names: Vec<String>,
}

impl Template {
    pub fn new(arguments: Vec<String>, study: &Study) -> Self {
        let names = study.parameters.iter().map(|parameter| parameter.name.clone()).collect();
        Self { arguments, names }
    }

    /// The program and its arguments. A parameter that the trial leaves out is an empty text, but an
    /// argument such as `--momentum={momentum}` goes altogether.
    pub fn fill(&self, settings: &Settings) -> Vec<String> {
        let is_left_out = |argument: &str| {
            let value = argument.split_once('=').filter(|(key, _)| !key.contains([' ', '{']));
            value.is_some_and(|(_, value)| {
                let found = self.placeholder(value);
                found.is_some_and(|(name, rest)| rest.is_empty() && !settings.contains_key(name))
            })
        };
        let kept = self.arguments.iter().filter(|argument| !is_left_out(argument));
        kept.map(|argument| self.fill_one(argument, settings)).collect()
    }

    /// One pass, so that braces in a value are never read as a placeholder.
    fn fill_one(&self, mut rest: &str, settings: &Settings) -> String {
        let mut filled = String::new();
        while let Some(start) = rest.find('{') {
            filled += &rest[..start];
            rest = &rest[start..];
            if let Some((name, after)) = self.placeholder(&rest[1..])
                && let Some(after) = after.strip_prefix('}')
            {
                filled += &format!("{{{name}}}");
                rest = after;
            } else if let Some((name, after)) = self.placeholder(rest) {
                filled += &settings.get(name).map(plain).unwrap_or_default();
                rest = after;
            } else {
                filled.push('{');
                rest = &rest[1..];
            }
        }
        filled + rest
    }

    /// The parameter whose `{name}` starts the text, and the text after it.
    fn placeholder<'a>(&self, text: &'a str) -> Option<(&str, &'a str)> {
        let inside = text.strip_prefix('{')?;
        let rest = |name: &str| inside.strip_prefix(name)?.strip_prefix('}');
        self.names.iter().find_map(|name| Some((name.as_str(), rest(name)?)))
    }

    /// Warnings about braces that look like a mistyped parameter. They are no errors, since braces
    /// are at home in `awk` and `python -c`.
    pub fn doubts(&self) -> Vec<String> {
        let is_used = |name: &&String| {
            self.arguments.iter().any(|argument| argument.contains(&format!("{{{name}}}")))
        };
        let unused: Vec<&str> =
            self.names.iter().filter(|name| !is_used(name)).map(String::as_str).collect();
        let braced = self.arguments.iter().flat_map(|argument| argument.split('{').skip(1));
        let words = braced.filter_map(|text| Some(text.split_once('}')?.0));
        let doubt = |word: &str| {
            let nearest = did_you_mean(word, unused.iter().copied())?;
            Some(format!("warning: {{{word}}} is passed as it is; did you mean {{{nearest}}}?"))
        };
        words.filter(|word| !self.names.iter().any(|name| name == word)).filter_map(doubt).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_only_the_parameters() {
        let settings = serde_json::json!({"x": -0.5, "n": 3, "time (h)": true, "text": "{x} é"});
        let names = ["x", "n", "time (h)", "text", "idle"].map(str::to_owned).to_vec();
        for (argument, filled) in [
            ("{x}", Some("-0.5")),
            ("--n={n},{n}", Some("--n=3,3")),
            ("{time (h)}", Some("true")),
            ("{text}", Some("{x} é")),
            ("{{x}}", Some("{x}")),
            (r#"{"a":{x}}"#, Some(r#"{"a":-0.5}"#)),
            ("{print $1} {} {é {", Some("{print $1} {} {é {")),
            ("{idle}", Some("")),
            ("--idle={idle}", None),
            ("echo a={idle}", Some("echo a=")),
        ] {
            let template = Template { arguments: vec![argument.to_owned()], names: names.clone() };
            let arguments = template.fill(settings.as_object().unwrap());
            assert_eq!(arguments.first().map(String::as_str), filled, "{argument}");
        }
    }
}
