//! The `asktell` command.

mod archive;
mod arguments;
mod client;
mod log;
mod private;
mod run;
mod serve;
mod show;
mod table;
mod target;
mod token;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Ask/tell Bayesian optimization as a service.
#[derive(Parser)]
#[command(name = "asktell", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the HTTP service.
    Serve(serve::Options),
    /// Create, list and revoke access tokens.
    Token(token::Options),
    /// Tune a program: run it with suggested values, and read its last line as the result.
    Run(run::Options),
    /// List the studies.
    Studies(show::StudiesOptions),
    /// Print a study's best trials.
    Best(show::BestOptions),
    /// Write a whole study, with its history, as JSON lines.
    Export(archive::ExportOptions),
    /// Create a study from an export.
    Import(archive::ImportOptions),
    /// Print a shell's completion script.
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    if run::guard::is_this_process() {
        return run::guard::watch();
    }
    let result = match arguments::parse::<Cli>().command {
        Command::Serve(options) => serve::run(options),
        Command::Token(options) => token::run(options),
        Command::Run(options) => run::run(options),
        Command::Studies(options) => show::studies(options),
        Command::Best(options) => show::best(options),
        Command::Export(options) => archive::export(options),
        Command::Import(options) => archive::import(options),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "asktell", &mut script);
            show::print(&String::from_utf8_lossy(&script))
        }
    };
    result.map_or_else(
        |error| {
            eprintln!("asktell: {error:#}");
            if error.is::<run::Interrupted>() { ExitCode::from(130) } else { ExitCode::FAILURE }
        },
        |()| ExitCode::SUCCESS,
    )
}
