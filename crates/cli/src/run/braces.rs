//! Finding the placeholders in an argument.
//!
//! Braces are at home in `awk`, `jq` and `python -c`, so an unknown word in them is an error only
//! where it was most likely meant as a parameter.

use anyhow::bail;
use asktell_core::did_you_mean;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// The name of a parameter.
    Value(String),
}

pub struct Braces<'a> {
    names: Vec<&'a str>,
    /// The names that the command does not mention.
    unused: Vec<&'a str>,
}

impl<'a> Braces<'a> {
    pub fn new(names: Vec<&'a str>, command: &[String]) -> Self {
        let is_used = |name: &str| command.iter().any(|text| text.contains(&format!("{{{name}}}")));
        Self { unused: names.iter().copied().filter(|name| !is_used(name)).collect(), names }
    }

    pub fn split(&self, argument: &str) -> anyhow::Result<Vec<Piece>> {
        let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), argument);
        while let Some((plain, inside)) = rest.split_once('{') {
            text += plain;
            let before = &argument[..argument.len() - inside.len() - 1];
            let doubled = inside.strip_prefix('{').and_then(|inside| self.word(inside));
            let doubled = doubled.and_then(|(word, after)| Some((word, after.strip_prefix('}')?)));
            let is_name = |word| self.names.contains(&word);
            rest = match (doubled, self.word(inside)) {
                (Some((word, after)), _) if is_name(word) || self.is_slip(before, word, after) => {
                    text += &format!("{{{word}}}");
                    after
                }
                (_, Some((word, after))) if is_name(word) => {
                    pieces.extend((!text.is_empty()).then(|| Piece::Text(text.split_off(0))));
                    pieces.push(Piece::Value(word.to_owned()));
                    after
                }
                (_, Some((word, after))) if self.is_slip(before, word, after) => {
                    let nearest = did_you_mean(word, self.names.iter().copied());
                    let hint = nearest.map(|name| format!(" (did you mean {{{name}}}?)"));
                    bail!(
                        "{{{word}}} is not a parameter of the study{}; to pass it as it is, write \
                         {{{{{word}}}}}",
                        hint.unwrap_or_default()
                    );
                }
                _ => {
                    text.push('{');
                    inside
                }
            };
        }
        text += rest;
        pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
        Ok(pieces)
    }

    /// What stands before the closing brace, and after it. A name may hold braces itself.
    fn word<'t>(&self, inside: &'t str) -> Option<(&'t str, &'t str)> {
        let named = |name: &&str| {
            let after = inside.strip_prefix(name)?.strip_prefix('}')?;
            Some((&inside[..name.len()], after))
        };
        let other = || inside.split_once('}').filter(|(word, _)| !word.contains('{'));
        self.names.iter().find_map(named).or_else(other)
    }

    fn is_slip(&self, before: &str, word: &str, after: &str) -> bool {
        let resembles = |names: &[&str]| did_you_mean(word, names.iter().copied()).is_some();
        let is_script = before.contains(char::is_whitespace) || after.contains(char::is_whitespace);
        let is_value = match is_script {
            true => ends_with_option(&before.replace('=', " ")),
            false => after.is_empty() && (before.is_empty() || before.ends_with('=')),
        };
        let is_word = word.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
            && word.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
        // `${HOME}` is the shell's, and `{print}` is a whole program for awk.
        if before.ends_with('$') || word == "print" {
            false
        } else if is_word {
            is_value || resembles(if is_script { &self.unused } else { &self.names })
        } else {
            is_value && resembles(&self.unused)
        }
    }
}

/// Such as `-m` or `--momentum`, with no value attached.
pub fn is_option(word: &str) -> bool {
    word.starts_with('-')
        && word.trim_start_matches('-').starts_with(char::is_alphabetic)
        && !word.contains(|letter: char| letter == '=' || letter.is_whitespace())
}

/// Whether what comes next in a script is the value of an option.
pub fn ends_with_option(script: &str) -> bool {
    script.ends_with(' ') && script.split_whitespace().next_back().is_some_and(is_option)
}
