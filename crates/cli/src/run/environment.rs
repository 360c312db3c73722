//! Keeping the credentials of the service from the programs that a run starts.

use std::env;
use std::ffi::OsString;

use crate::target::SECRETS;

/// What libpq and its kin read in order to log in.
const POSTGRES_LOGIN: [&str; 7] = [
    "PGPASSWORD",
    "PGPASSFILE",
    "PGSERVICE",
    "PGSERVICEFILE",
    "PGSSLCERT",
    "PGSSLKEY",
    "PGSSLPASSWORD",
];
/// A shorter secret may turn up in another variable by chance, as `postgres` does in `USER`.
const DISTINCT: usize = 12;

/// The variables that hold credentials, and those that hold a copy, as `DATABASE_URL` often does.
pub fn withheld() -> Vec<OsString> {
    let values = SECRETS.into_iter().chain(["PGPASSWORD"]).filter_map(|name| env::var(name).ok());
    let own_arguments = env::args_os().filter_map(|argument| argument.into_string().ok());
    let urls = own_arguments.take_while(|argument| argument != "--").filter_map(|argument| {
        let url = argument.trim_start_matches("--database=");
        (url.starts_with("postgres") && url.contains("://")).then(|| url.to_owned())
    });
    let mut secrets: Vec<String> = values.chain(urls).collect();
    secrets.extend(secrets.iter().filter_map(|url| password_in(url)).collect::<Vec<_>>());
    secrets.retain(|secret| secret.trim().len() >= DISTINCT && !secret.starts_with("sqlite:"));

    let copies = env::vars_os().filter(|(_, value)| {
        secrets.iter().any(|secret| value.to_string_lossy().contains(secret.trim()))
    });
    let named = SECRETS.into_iter().chain(POSTGRES_LOGIN).map(OsString::from);
    named.chain(copies.map(|(name, _)| name)).collect()
}

fn password_in(url: &str) -> Option<String> {
    let (login, _) = url.split_once("://")?.1.rsplit_once('@')?;
    Some(login.split_once(':')?.1.to_owned())
}
