//! The service's log, on standard error.

use std::io::IsTerminal;

use anyhow::Context;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// `ASKTELL_LOG` chooses what is logged.
pub fn start(format: Format) -> anyhow::Result<()> {
    let wanted = std::env::var("ASKTELL_LOG").ok().filter(|wanted| !wanted.is_empty());
    let filter = EnvFilter::try_new(wanted.as_deref().unwrap_or("info,sqlx=warn"))
        .context("ASKTELL_LOG must be like `debug` or `info,asktell::requests=debug`")?;
    // This part of sqlx quotes lines of `.pgpass`, so no setting may turn it on.
    let discreet = filter_fn(|event| !event.target().starts_with("sqlx_postgres::options"));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = match format {
        Format::Text => lines.with_target(false).with_ansi(std::io::stderr().is_terminal()).boxed(),
        Format::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(discreet).with(filter).init();
    Ok(())
}
