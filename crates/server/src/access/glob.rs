//! A pattern for study names: `*` is any run of characters, and `?` is one.

use std::sync::Arc;

use crate::api::is_study_name;

#[derive(Clone, Debug)]
pub struct Glob(Arc<str>);

impl Glob {
    pub fn matches(&self, name: &str) -> bool {
        let (pattern, name) = (self.0.as_bytes(), name.as_bytes());
        let (mut in_pattern, mut in_name) = (0, 0);
        // Only the latest star ever needs to take more, which keeps the work quadratic.
        let mut after_star = None;
        while in_name < name.len() {
            match (pattern.get(in_pattern), after_star) {
                (Some(b'*'), _) => {
                    in_pattern += 1;
                    after_star = Some((in_pattern, in_name));
                }
                (Some(&byte), _) if byte == b'?' || byte == name[in_name] => {
                    (in_pattern, in_name) = (in_pattern + 1, in_name + 1);
                }
                (_, Some((rest, tried))) => {
                    (in_pattern, in_name) = (rest, tried + 1);
                    after_star = Some((in_pattern, in_name));
                }
                (_, None) => return false,
            }
        }
        pattern[in_pattern..].iter().all(|&byte| byte == b'*')
    }
}

impl std::str::FromStr for Glob {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pattern = is_study_name(&text.replace(['*', '?'], "x")).then(|| Self(text.into()));
        pattern.ok_or("expected a study's name, with * for any run of characters and ? for one")
    }
}

impl std::fmt::Display for Glob {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_definition(pattern: &[u8], name: &[u8]) -> bool {
        match pattern {
            [] => name.is_empty(),
            [b'*', rest @ ..] => (0..=name.len()).any(|taken| by_definition(rest, &name[taken..])),
            [byte, rest @ ..] => name.split_first().is_some_and(|(first, name)| {
                (*byte == b'?' || byte == first) && by_definition(rest, name)
            }),
        }
    }

    fn words(letters: &str, longest: usize) -> Vec<String> {
        let shorter = if longest > 1 { words(letters, longest - 1) } else { Vec::new() };
        let stems = shorter.iter().map(String::as_str).chain([""]);
        stems.flat_map(|stem| letters.chars().map(move |last| format!("{stem}{last}"))).collect()
    }

    #[test]
    fn every_short_pattern_matches_as_defined() {
        for pattern in words("ab*?", 5) {
            let glob: Glob = pattern.parse().unwrap();
            for name in words("ab", 6) {
                let expected = by_definition(pattern.as_bytes(), name.as_bytes());
                assert_eq!(glob.matches(&name), expected, "{pattern} on {name}");
            }
        }
    }
}
