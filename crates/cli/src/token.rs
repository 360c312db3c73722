//! `asktell token`. It works on the database itself, so it needs no running service and no token.

use std::io::Write;

use asktell_server::Config;
use asktell_server::access::{Glob, Role, Token};
use asktell_server::auth::Tokens;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::show::print;
use crate::table::table;
use crate::target::require_file;

#[derive(clap::Args)]
pub struct Options {
    /// The service's database: postgres://USER:PASSWORD@HOST/NAME, or sqlite://PATH.
    #[arg(long, global = true, value_name = "URL", env = "ASKTELL_DATABASE_URL")]
    #[arg(hide_env_values = true, default_value = Config::DEFAULT_DATABASE)]
    database: String,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it, once.
    Create {
        /// A reader reads and predicts. A worker also creates studies, suggests, observes, queues and
        /// reports progress. An admin also edits and deletes.
        #[arg(long, value_parser = role())]
        role: Role,
        /// Cover only the studies whose names match, such as 'vision-*'.
        #[arg(long, value_name = "GLOB")]
        study: Option<Glob>,
        /// A note of who or what it is for.
        #[arg(long)]
        label: Option<String>,
    },
    /// List the tokens, without their secrets.
    List,
    /// End a token on every replica.
    Revoke {
        /// Its id from `list`, or the token itself.
        id: String,
    },
    /// Forget the revoked tokens, so that the service needs none from its next start.
    Reopen,
}

fn role() -> impl TypedValueParser<Value = Role> {
    let names = [Role::Reader, Role::Worker, Role::Admin].map(Role::name);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Role>())
}

#[tokio::main]
pub async fn run(options: Options) -> anyhow::Result<()> {
    if !matches!(options.action, Action::Create { .. }) {
        require_file(&options.database, "name the service's with --database")?;
    }
    let tokens = Tokens::open(&options.database).await?;
    let done = act(&tokens, options.action).await;
    tokens.close().await;
    done
}

/// Only the result goes to standard output, so that `TOKEN=$(asktell token create …)` works.
async fn act(tokens: &Tokens, action: Action) -> anyhow::Result<()> {
    let database = tokens.database();
    match action {
        Action::Create { role, study, label } => {
            let (token, secret) = tokens.create(role, study, label).await?;
            let (role, id) = (role.name(), token.id);
            eprintln!("Made the {role} token {id} in {database}. It is shown only this once.");
            writeln!(std::io::stdout(), "{secret}")?;
        }
        Action::List => print(&list(&tokens.list().await?))?,
        Action::Revoke { id } => {
            eprintln!("Revoked the token {} in {database}.", tokens.revoke(id.trim()).await?.id);
        }
        Action::Reopen => eprintln!(
            "Forgot the revoked tokens ({}) in {database}. From its next start, the service needs \
             none from the user who starts it.",
            tokens.reopen().await?
        ),
    }
    Ok(())
}

fn list(tokens: &[Token]) -> String {
    let header = ["ID", "ROLE", "STUDIES", "CREATED", "REVOKED", "LABEL"].map(str::to_owned);
    let rows = tokens.iter().map(|token| {
        [
            token.id.clone(),
            token.role.name().to_owned(),
            token.studies.as_ref().map_or("*".to_owned(), Glob::to_string),
            token.created_at.to_string(),
            token.revoked_at.map_or("-".to_owned(), |time| time.to_string()),
            token.label.clone().unwrap_or_default(),
        ]
    });
    table(&std::iter::once(header).chain(rows).map(Vec::from).collect::<Vec<_>>())
}
