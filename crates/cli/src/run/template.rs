//! Putting a trial's values into the command's arguments.

use anyhow::bail;
use asktell_core::Settings;
use asktell_core::space::ParameterSpec;

use super::braces::{Braces, Piece, ends_with_option, is_option};
use crate::table::plain;

pub struct Template(Vec<Argument>);

struct Argument {
    pieces: Vec<Piece>,
    /// A trial that leaves out this parameter leaves out the argument too.
    goes_with: Option<String>,
}

impl Argument {
    fn is_option(&self) -> bool {
        matches!(self.pieces.as_slice(), [Piece::Text(text)] if is_option(text))
    }

    /// The parameter in `{name}`.
    fn bare(&self) -> Option<&String> {
        if let [Piece::Value(name)] = self.pieces.as_slice() { Some(name) } else { None }
    }

    /// The parameter in `key={name}`, `--key={name}` or `-k{name}`.
    fn keyed(&self) -> Option<&String> {
        let [Piece::Text(key), Piece::Value(name)] = self.pieces.as_slice() else { return None };
        let is_key = key.strip_suffix('=').is_some_and(|key| !key.contains([' ', '{', '=']));
        (is_key || (key.len() == 2 && is_option(key))).then_some(name)
    }

    /// Such as `key=value`, which may be the value of an option.
    fn is_assignment(&self) -> bool {
        let Some(Piece::Text(text)) = self.pieces.first() else { return false };
        text.split_once('=').is_some_and(|(key, _)| !key.starts_with('-') && !key.contains(' '))
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Value(name) => Some(name),
            Piece::Text(_) => None,
        })
    }
}

impl Template {
    /// Refuses a command that would run something else than the trial.
    pub fn new(command: &[String], parameters: &[ParameterSpec]) -> anyhow::Result<Self> {
        let braces = Braces::new(parameters.iter().map(|spec| &*spec.name).collect(), command);
        let is_conditional =
            |name: &String| parameters.iter().any(|spec| spec.name == *name && spec.when.is_some());
        let mut arguments = Vec::new();
        for text in command {
            let mut argument = Argument { pieces: braces.split(text)?, goes_with: None };
            argument.goes_with = argument.keyed().cloned();
            for pair in argument.pieces.windows(2) {
                if let [Piece::Text(before), Piece::Value(name)] = pair
                    && ends_with_option(before)
                    && is_conditional(name)
                {
                    bail!(
                        "some trials have no {{{name}}}, and its option in {text:?} would then take \
                         the next word; pass the two as arguments of their own, which go together"
                    );
                }
            }
            arguments.push(argument);
        }
        for option in 0..arguments.len() {
            if arguments[option].is_option() {
                tie_to_values(&mut arguments[option..], is_conditional)?;
            }
        }
        Ok(Self(arguments))
    }

    /// The program and its arguments.
    pub fn fill(&self, settings: &Settings) -> Vec<String> {
        let fill = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(name) => settings.get(name).map(plain).unwrap_or_default(),
        };
        self.kept(settings).map(|argument| argument.pieces.iter().map(fill).collect()).collect()
    }

    /// The parameters of the command that these settings lack.
    pub fn left_out(&self, settings: &Settings) -> Vec<String> {
        lacking(self.0.iter(), settings)
    }

    /// Those of them that become an empty text.
    pub fn emptied(&self, settings: &Settings) -> Vec<String> {
        lacking(self.kept(settings), settings)
    }

    fn kept(&self, settings: &Settings) -> impl Iterator<Item = &Argument> {
        let has = |name: &String| settings.contains_key(name);
        self.0.iter().filter(move |argument| argument.goes_with.as_ref().is_none_or(has))
    }
}

fn lacking<'a>(arguments: impl Iterator<Item = &'a Argument>, settings: &Settings) -> Vec<String> {
    let names = arguments.flat_map(Argument::names);
    names.filter(|name| !settings.contains_key(*name)).cloned().collect()
}

/// Makes the option at the start go with the values that follow it.
fn tie_to_values(
    arguments: &mut [Argument],
    is_conditional: impl Fn(&String) -> bool,
) -> anyhow::Result<()> {
    let [option, rest @ ..] = arguments else { return Ok(()) };
    let values: Vec<String> = rest.iter().map_while(Argument::bare).cloned().collect();
    if let Some(first) = values.first().filter(|first| is_conditional(first))
        && let Some(other) = values.iter().find(|name| !is_conditional(name))
    {
        bail!(
            "some trials have no {{{first}}}, and it is not clear whether {{{other}}} belongs to \
             the same option; write it as --option={{{first}}}, or move {{{other}}}"
        );
    }
    option.goes_with = match &*rest {
        // Of several assignments, as in `--set a={a} b={b}`, the others still need the option.
        [value, others @ ..] if value.is_assignment() => {
            value.keyed().filter(|_| !others.first().is_some_and(Argument::is_assignment)).cloned()
        }
        _ => values.first().cloned(),
    };
    rest.iter_mut().zip(values).for_each(|(argument, name)| argument.goes_with = Some(name));
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Arguments are separated by `|`. The trial lacks `idle` and `off`.
    fn fill(command: &str) -> anyhow::Result<String> {
        let settings = json!({"x": -0.5, "rate": 3, "time (h)": true, "text": "{x} é"});
        let spec = |name: &str| {
            let when = settings.get(name).is_none().then(|| json!({"rate": 1}));
            serde_json::from_value(json!({"name": name, "type": "float", "when": when})).unwrap()
        };
        let parameters = ["x", "rate", "time (h)", "text", "idle", "off"].map(spec);
        let command: Vec<_> = command.split('|').map(str::to_owned).collect();
        Ok(Template::new(&command, &parameters)?.fill(settings.as_object().unwrap()).join("|"))
    }

    #[test]
    fn fills_only_the_parameters() {
        for (command, filled) in [
            ("{x}||--n={rate},{rate}", "-0.5||--n=3,3"),
            ("{time (h)}|{text}", "true|{x} é"),
            ("{{x}}|{{ratee}}|--a={{b}}|print {{b}}", "{x}|{ratee}|--a={b}|print {{b}}"),
            (r#"{"a":{x}}"#, r#"{"a":-0.5}"#),
        ] {
            assert_eq!(fill(command).unwrap(), filled);
        }
        for command in [
            "{print $1} {} {é {|{print}|{}|a{2}|HEAD@{u}",
            "cd ${HOME}; echo ${rates}",
            r#"print(f"loss={loss}")  # -c"#,
        ] {
            assert_eq!(fill(command).unwrap(), command);
        }
    }

    #[test]
    fn an_option_goes_with_its_value() {
        for (command, filled) in [
            ("a|--idle={idle}|idle={idle}|-i{idle}", "a"),
            ("a|--idle|{idle}|--x|{x}|-i|{idle}|file", "a|--x|-0.5|file"),
            ("a|--both|{idle}|{off}|--list|{rate}|{idle}", "a|--list|3"),
            ("a|-v|i={idle}|-v|x={x}|{ i = 1 }", "a|-v|x=-0.5|{ i = 1 }"),
            ("a|--set|i={idle}|x={x}", "a|--set|x=-0.5"),
            ("a|--fast|--idle={idle}", "a|--fast"),
            ("a|{idle}|--|{idle}|echo a={idle}", "a||--||echo a="),
        ] {
            assert_eq!(fill(command).unwrap(), filled);
        }
    }

    #[test]
    fn refuses_what_would_run_something_else() {
        for (command, phrase) in [
            ("--rate|{ratee}", "did you mean {rate}"),
            ("{rate}|out/{Rate}.txt", "did you mean {rate}"),
            ("--time={time (hr)}", "did you mean {time (h)}"),
            ("train({rat}, 1)", "did you mean {rate}"),
            ("--decay={decay}", "write {{decay}}"),
            ("train --decay {decay} >log", "{decay} is not a parameter"),
            ("train --idle {idle} --x {x}", "would then take the next word"),
            ("--idle|{idle}|{x}", "not clear whether {x}"),
        ] {
            let error = fill(command).unwrap_err().to_string();
            assert!(error.contains(phrase), "{command}: {error}");
        }
    }
}
