//! The command line, parsed by hand so that the suite needs no dependency that the core lacks.

use std::collections::{BTreeSet, HashMap};

use asktell_core::strategy::Constants;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::study::Method;

#[derive(Default)]
pub struct Arguments {
    pub files: Vec<String>,
    options: HashMap<String, String>,
}

impl Arguments {
    /// `options` take a value and `flags` take none.
    pub fn parse(words: &[String], options: &[&str], flags: &[&str]) -> Result<Self, String> {
        let (mut arguments, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let Some(name) = word.strip_prefix("--") else {
                arguments.files.push(word.clone());
                continue;
            };
            let value = if flags.contains(&name) {
                String::new()
            } else if options.contains(&name) {
                words.next().ok_or_else(|| format!("{word} needs a value"))?.clone()
            } else {
                return Err(format!(
                    "unknown option {word}; use --{}",
                    [options, flags].concat().join(", --")
                ));
            };
            arguments.options.insert(name.into(), value);
        }
        Ok(arguments)
    }

    pub fn has(&self, name: &str) -> bool {
        self.options.contains_key(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str, default: usize) -> Result<usize, String> {
        let parse = |text: &str| {
            text.parse().map_err(|_| format!("--{name} takes a whole number, not {text:?}"))
        };
        self.text(name).map_or(Ok(default), parse)
    }

    /// Comma-separated words, each of them known.
    pub fn list<'a>(
        &self,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<&str>, String> {
        let known: BTreeSet<&str> = known.collect();
        let words: Vec<&str> =
            self.text(name).into_iter().flat_map(|text| text.split(',')).collect();
        match words.iter().find(|word| !known.contains(**word)) {
            Some(word) => Err(format!(
                "--{name}: {word:?} is not one of {}",
                Vec::from_iter(known).join(", ")
            )),
            None => Ok(words),
        }
    }

    /// `--constants` changes only those that it names.
    pub fn method(&self) -> Result<Method, String> {
        let mut constants = json!(Constants::LEARNED);
        let changes: Map<String, Value> = self.json("constants")?;
        changes.into_iter().for_each(|(name, value)| constants[name] = value);
        let constants =
            serde_json::from_value(constants).map_err(|error| format!("--constants: {error}"))?;
        Ok(Method { strategy: self.json("strategy")?, constants })
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, String> {
        serde_json::from_str(self.text(name).unwrap_or("{}"))
            .map_err(|error| format!("--{name}: {error}"))
    }
}
