//! The one error of this crate: input that cannot be accepted, and where it is.

use std::fmt;

/// What is wrong with one field of a user's input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invalid {
    /// Where, such as `parameters[2].min`. Empty for the input as a whole.
    pub path: String,
    pub message: String,
}

impl Invalid {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into() }
    }

    /// The same fault, seen from the field that holds this input.
    pub fn under(self, prefix: &str) -> Self {
        let joined = prefix.is_empty() || self.path.is_empty() || self.path.starts_with('[');
        let dot = if joined { "" } else { "." };
        Self { path: format!("{prefix}{dot}{}", self.path), ..self }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.message),
            path => write!(f, "{path}: {}", self.message),
        }
    }
}

impl std::error::Error for Invalid {}

/// The known word that `word` is most likely a slip for.
pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and nobody mistypes their way to a longer word than this.
    const LONGEST: usize = 64;
    let fold = |text: &str| text.trim().chars().take(LONGEST).collect::<String>().to_lowercase();
    let word = fold(word);
    known
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(&word, &fold(name)), name))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_nest() {
        let fault = Invalid::new("min", "too low").under("[2]").under("parameters");
        assert_eq!(fault.to_string(), "parameters[2].min: too low");
        assert_eq!(Invalid::new("", "empty").under("name").path, "name");
    }

    #[test]
    fn slips_find_their_word() {
        let known = ["budget", "seed", "Fe"];
        assert_eq!(did_you_mean("bugdet", known), Some("budget"));
        assert_eq!(did_you_mean(" fe", known), Some("Fe"));
        assert_eq!(did_you_mean("temperature", known), None);
    }
}
