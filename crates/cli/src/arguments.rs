//! Reading the command line without echoing a secret that was put in the wrong place.

use clap::error::ContextValue;

pub fn parse<Command: clap::Parser>() -> Command {
    Command::try_parse().unwrap_or_else(|mut error| {
        let secrets: Vec<_> = error
            .context()
            .filter(|(_, value)| looks_secret(&value.to_string()))
            .map(|(kind, _)| kind)
            .collect();
        for kind in secrets {
            match error.remove(kind) {
                Some(ContextValue::String(_)) => {
                    error.insert(kind, ContextValue::String("(not shown)".to_owned()));
                }
                // A tip that quotes the argument is better left out.
                _ => continue,
            }
        }
        error.exit()
    })
}

fn looks_secret(text: &str) -> bool {
    text.contains("asktell_")
        || (text.contains("://") && (text.contains('@') || text.contains('?')))
}
