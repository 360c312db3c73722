//! Turns the text of a rule into a tree that remembers where each part stood. Names are not resolved here.
//!
//! From loosest to tightest: `or`, `and`, `not`, comparisons, `+ -`, `* / %`, signs, powers. Operators of one strength
//! are gathered in one node, so that a sum of thousands of terms is as shallow as a sum of two.

use winnow::Parser;
use winnow::ascii::{digit0, digit1};
use winnow::combinator::{alt, opt};
use winnow::error::EmptyError;
use winnow::token::{one_of, take_while};

const MAX_BYTES: usize = 16 * 1024;
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// The byte offset in the text.
    pub at: usize,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub enum Form {
    Number(f64),
    Text(String),
    Truth(bool),
    Name(String),
    Call(String, Vec<Node>),
    /// Terms after `+` or `-`. The first has one too.
    Sum(Vec<(char, Node)>),
    /// Factors after `*`, `/` or `%`. The first has `*`.
    Product(Vec<(char, Node)>),
    Power(Box<Node>, Box<Node>),
    /// A chain such as `1 <= x < 5`.
    Compare(Box<Node>, Vec<(Comparison, Node)>),
    In(Box<Node>, Vec<Node>),
    Not(Box<Node>),
    And(Vec<Node>),
    Or(Vec<Node>),
}

impl Node {
    /// The value of a plain number, perhaps with a sign.
    pub fn number(&self) -> Option<f64> {
        match &self.form {
            Form::Number(value) => Some(*value),
            Form::Sum(terms) if terms.len() == 1 => {
                Some(terms[0].1.number()? * if terms[0].0 == '-' { -1.0 } else { 1.0 })
            }
            _ => None,
        }
    }
}

/// Something wrong at a byte offset of a rule.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub at: usize,
    pub message: String,
}

impl Mistake {
    pub fn new(at: usize, message: impl Into<String>) -> Mistake {
        Mistake { at, message: message.into() }
    }

    /// The message with its column, counted in characters from 1, and the text that stands there.
    pub fn explain(&self, text: &str) -> String {
        let (before, after) = text.split_at(self.at);
        let column = before.chars().count() + 1;
        match after.chars().take(20).collect::<String>() {
            near if near.is_empty() => format!("column {column} (the end): {}", self.message),
            near => format!("column {column} (at {near:?}): {}", self.message),
        }
    }
}

type Parsed<T = Node> = Result<T, Mistake>;
type Lexed<T> = Result<T, EmptyError>;

pub fn parse(text: &str) -> Parsed {
    if text.len() > MAX_BYTES {
        return Err(Mistake::new(
            text.floor_char_boundary(MAX_BYTES),
            "a rule is limited to 16 KiB",
        ));
    }
    let mut reader = Reader { rest: text.trim_start(), length: text.len(), depth: 0 };
    let node = reader.or()?;
    if reader.rest.is_empty() {
        Ok(node)
    } else {
        Err(reader.stray("an operator or the end of the rule"))
    }
}

fn number<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    let digits = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    (digits, opt((one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1))).take().parse_next(input)
}

fn word<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    let first = one_of(|c: char| c.is_alphabetic() || c == '_');
    (first, take_while(0.., |c: char| c.is_alphanumeric() || c == '_' || c == '.'))
        .take()
        .parse_next(input)
}

fn comparison(input: &mut &str) -> Lexed<Comparison> {
    alt((
        "==".value(Comparison::Equal),
        alt(("!=", "≠")).value(Comparison::NotEqual),
        alt(("<=", "≤")).value(Comparison::AtMost),
        alt((">=", "≥")).value(Comparison::AtLeast),
        "<".value(Comparison::Less),
        ">".value(Comparison::Greater),
    ))
    .parse_next(input)
}

/// Recursive descent, written out so that depth is counted and each mistake gets its own message.
struct Reader<'a> {
    rest: &'a str,
    length: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn at(&self) -> usize {
        self.length - self.rest.len()
    }

    /// Consumes a token, and the space after it, if it comes next.
    fn take<T>(&mut self, mut token: impl Parser<&'a str, T, EmptyError>) -> Option<T> {
        let (rest, found) = token.parse_peek(self.rest).ok()?;
        self.rest = rest.trim_start();
        Some(found)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.take(word.verify(|found: &str| found.eq_ignore_ascii_case(keyword))).is_some()
    }

    fn stray(&self, expected: &str) -> Mistake {
        let hint = match self.rest.chars().next() {
            Some('=') => "; the comparisons are == != <= >= < >",
            Some('&' | '|' | '!') => "; write `and`, `or` and `not` as words",
            Some(c) if c.is_alphabetic() => {
                "; multiply with *, and put a name with spaces or symbols in `backquotes`"
            }
            _ => "",
        };
        Mistake::new(self.at(), format!("expected {expected}{hint}"))
    }

    fn nested(&mut self, part: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_DEPTH {
            return Err(Mistake::new(
                self.at(),
                format!("a rule is limited to {MAX_DEPTH} levels of nesting"),
            ));
        }
        self.depth += 1;
        let node = part(self);
        self.depth -= 1;
        node
    }

    fn joined(
        &mut self,
        keyword: &str,
        part: fn(&mut Self) -> Parsed,
        form: fn(Vec<Node>) -> Form,
    ) -> Parsed {
        let mut parts = vec![part(self)?];
        while self.keyword(keyword) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            Node { at: parts[0].at, form: form(parts) }
        })
    }

    fn or(&mut self) -> Parsed {
        self.joined("or", |reader| reader.joined("and", Self::not, Form::And), Form::Or)
    }

    fn not(&mut self) -> Parsed {
        let at = self.at();
        if self.keyword("not") {
            Ok(Node { at, form: Form::Not(self.nested(Self::not)?.into()) })
        } else {
            self.compare()
        }
    }

    fn compare(&mut self) -> Parsed {
        let at = self.at();
        let first = self.sum()?;
        let negated = self.keyword("not");
        if self.keyword("in") {
            let open = self
                .take(one_of(['(', '[']))
                .ok_or_else(|| self.stray("a list such as ['a', 'b']"))?;
            let node = Node {
                at,
                form: Form::In(first.into(), self.list(if open == '(' { ')' } else { ']' })?),
            };
            return Ok(if negated { Node { at, form: Form::Not(node.into()) } } else { node });
        }
        if negated {
            return Err(Mistake::new(self.at(), "expected `in` after `not`"));
        }
        let mut chain = Vec::new();
        while let Some(comparison) = self.take(comparison) {
            chain.push((comparison, self.sum()?));
        }
        Ok(if chain.is_empty() {
            first
        } else {
            Node { at, form: Form::Compare(first.into(), chain) }
        })
    }

    fn chained(
        &mut self,
        signs: &[char],
        part: fn(&mut Self) -> Parsed,
        form: fn(Vec<(char, Node)>) -> Form,
    ) -> Parsed {
        let mut parts = vec![(signs[0], part(self)?)];
        while let Some(sign) = self.take(one_of(signs)) {
            parts.push((sign, part(self)?));
        }
        Ok(if parts.len() == 1 {
            parts.remove(0).1
        } else {
            Node { at: parts[0].1.at, form: form(parts) }
        })
    }

    fn sum(&mut self) -> Parsed {
        self.chained(
            &['+', '-'],
            |reader| reader.chained(&['*', '/', '%'], Self::signed, Form::Product),
            Form::Sum,
        )
    }

    fn signed(&mut self) -> Parsed {
        let at = self.at();
        if let Some(sign) = self.take(one_of(['+', '-'])) {
            return Ok(Node { at, form: Form::Sum(vec![(sign, self.nested(Self::signed)?)]) });
        }
        let base = self.primary()?;
        match self.take(alt(("^", "**"))) {
            Some(_) => {
                Ok(Node { at, form: Form::Power(base.into(), self.nested(Self::signed)?.into()) })
            }
            None => Ok(base),
        }
    }

    fn primary(&mut self) -> Parsed {
        let at = self.at();
        let form = if let Some(digits) = self.take(number) {
            let value = digits.parse().ok().filter(|value: &f64| value.is_finite());
            Form::Number(value.ok_or_else(|| Mistake::new(at, "this number is too large"))?)
        } else if let Some(name) = self.take(word) {
            match name.to_ascii_lowercase().as_str() {
                "and" | "or" | "not" | "in" => {
                    return Err(Mistake::new(at, "expected a number, a name or ("));
                }
                "true" => Form::Truth(true),
                "false" => Form::Truth(false),
                _ if self.take('(').is_some() => Form::Call(name.to_owned(), self.list(')')?),
                _ => Form::Name(name.to_owned()),
            }
        } else if self.take('(').is_some() {
            let inner = self.nested(Self::or)?;
            self.take(')').ok_or_else(|| self.stray("an operator or )"))?;
            inner.form
        } else {
            match self.rest.chars().next() {
                Some('`') => Form::Name(self.quoted('`')?),
                Some(quote @ ('\'' | '"')) => Form::Text(self.quoted(quote)?),
                _ => return Err(self.stray("a number, a name or (")),
            }
        };
        Ok(Node { at, form })
    }

    /// The text between quotes, in which a doubled quote stands for itself.
    fn quoted(&mut self, quote: char) -> Parsed<String> {
        let at = self.at();
        let mut pieces = Vec::new();
        while let Some(opened) = self.rest.strip_prefix(quote) {
            let closed = opened
                .split_once(quote)
                .ok_or_else(|| Mistake::new(at, format!("this {quote} is never closed")));
            let (piece, rest) = closed?;
            pieces.push(piece);
            self.rest = rest;
        }
        self.rest = self.rest.trim_start();
        Ok(pieces.join(&quote.to_string()))
    }

    fn list(&mut self, close: char) -> Parsed<Vec<Node>> {
        let mut items = vec![self.nested(Self::or)?];
        while self.take(',').is_some() {
            items.push(self.nested(Self::or)?);
        }
        self.take(close).ok_or_else(|| self.stray(&format!("a comma or {close}")))?;
        Ok(items)
    }
}
