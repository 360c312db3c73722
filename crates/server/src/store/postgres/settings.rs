//! Reading a PostgreSQL URL and the `PG…` variables as psql does. No message shows a password.

use std::env;

use sqlx::ConnectOptions;
use sqlx::any::AnyConnectOptions;

use crate::store::Failure;

/// What sqlx reads from a URL as psql would. It would log any other parameter, and go on without it.
const FOR_THE_DRIVER: [&str; 9] = [
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
    STATEMENT_CACHE,
];
const STATEMENT_CACHE: &str = "statement-cache-capacity";

/// What [`super::tls`] acts on.
const FOR_TLS: [&str; 7] = [
    "sslmode",
    "sslrootcert",
    "sslcrl",
    "sslcert",
    "sslkey",
    "ssl_min_protocol_version",
    "ssl_max_protocol_version",
];

/// sqlx's other names for them.
const ALIASES: [(&str, &str); 5] = [
    ("ssl-mode", "sslmode"),
    ("ssl-root-cert", "sslrootcert"),
    ("ssl-ca", "sslrootcert"),
    ("ssl-cert", "sslcert"),
    ("ssl-key", "sslkey"),
];

const VERIFY_INSTEAD: &str =
    "use sslmode=verify-full in its place, which also rules out an impostor";

/// Safeguards of psql that the service lacks: each with the values that ask for none, and the way out.
const LACKING: [(&str, &[&str], &str); 9] = [
    ("channel_binding", &["disable", "prefer"], VERIFY_INSTEAD),
    ("require_auth", &[""], VERIFY_INSTEAD),
    ("gssencmode", &["disable", "prefer"], VERIFY_INSTEAD),
    ("service", &[], "put that service's settings in the URL"),
    ("requirepeer", &[""], "keep the socket in a folder that only the server's user can write to"),
    ("sslcrldir", &[""], "put the lists in one file, and name it with sslcrl"),
    ("sslcertmode", &["allow"], "remove it"),
    ("sslnegotiation", &["postgres"], "remove it"),
    ("sslsni", &["1"], "remove it"),
];

/// A value, and where the user would go to change it.
#[derive(Clone)]
pub struct Setting {
    pub value: String,
    pub source: String,
}

pub struct Settings {
    url: AnyConnectOptions,
    parameters: Vec<(String, String)>,
}

impl Settings {
    pub fn read(url: &str) -> Result<Self, Failure> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let after_host = rest.find(['/', '?', '#']).map_or("", |end| &rest[end..]);
        // An unescaped `/`, `?` or `#` ends the password early, and its tail would be shown as a name.
        if after_host.contains(['@', '#']) {
            return Err("its URL has a character that needs escaping: in a password or a \
                        parameter, write / as %2F, ? as %3F, # as %23 and @ as %40"
                .into());
        }
        let url = url.parse::<AnyConnectOptions>()?.disable_statement_logging();
        let parameters = url.database_url.query_pairs().map(|(name, value)| {
            let alias = ALIASES.iter().find(|(alias, _)| *alias == name);
            (alias.map_or(&*name, |(_, keyword)| keyword).to_owned(), value.into_owned())
        });
        let settings = Self { parameters: parameters.collect(), url };
        settings.refuse_unknown()?;
        settings.refuse_lacking()?;
        // sqlx would take a mistyped one for none, and so reach another server.
        settings.parsed::<u16>("port")?;
        Ok(settings)
    }

    /// From the URL, or else from its variable: `PGSSLMODE` for `sslmode`.
    pub fn get(&self, keyword: &str) -> Option<Setting> {
        if let Some((_, value)) = self.parameters.iter().rfind(|(name, _)| name == keyword) {
            return Some(Setting { value: value.clone(), source: format!("the URL's {keyword}") });
        }
        let source = format!("PG{}", keyword.replace('_', "").to_uppercase());
        Some(Setting { value: env::var_os(&source)?.to_string_lossy().into_owned(), source })
    }

    /// For the settings where an empty value stands for none.
    pub fn filled(&self, keyword: &str) -> Option<Setting> {
        self.get(keyword).filter(|setting| !setting.value.is_empty())
    }

    pub fn parsed<T: std::str::FromStr>(&self, keyword: &str) -> Result<Option<T>, String> {
        let parse = |Setting { value, source }| value.parse().or(Err(source + " is not valid"));
        self.filled(keyword).map(parse).transpose()
    }

    pub fn caches_statements(&self) -> bool {
        self.get(STATEMENT_CACHE).is_none_or(|capacity| capacity.value.parse() != Ok(0_usize))
    }

    /// The URL with only what sqlx reads, and this `sslmode`.
    pub fn for_the_driver(&self, sslmode: &str) -> AnyConnectOptions {
        let mut options = self.url.clone();
        let kept = self.parameters.iter().filter(|(name, _)| is_for_the_driver(name));
        let mut query = options.database_url.query_pairs_mut();
        query.clear().extend_pairs(kept).append_pair("sslmode", sslmode);
        drop(query);
        options
    }

    /// The parameters that shape a session, wherever it is reached.
    pub fn of_the_session(&self) -> impl Iterator<Item = &(String, String)> {
        let shapes = |name: &str| name.starts_with("options") || name == STATEMENT_CACHE;
        self.parameters.iter().filter(move |(name, _)| shapes(name))
    }

    fn refuse_unknown(&self) -> Result<(), String> {
        let is_known = |name: &str| {
            is_for_the_driver(name)
                || FOR_TLS.contains(&name)
                || LACKING.iter().any(|(keyword, ..)| *keyword == name)
        };
        let names = || self.parameters.iter().map(|(name, _)| name.as_str());
        let Some(unknown) = names().find(|name| !is_known(name)) else { return Ok(()) };
        let which = if names().take_while(|name| *name != unknown).any(|name| name == "password") {
            "after its password, in which & must be written %26".to_owned()
        } else {
            format!("{unknown:?}")
        };
        let known = [&FOR_THE_DRIVER[..], &FOR_TLS].concat().join(", ");
        Err(format!("its URL has an unknown parameter {which}; the known ones are {known}"))
    }

    fn refuse_lacking(&self) -> Result<(), String> {
        for (keyword, harmless, way_out) in LACKING {
            let asked = self.get(keyword).filter(|asked| !harmless.contains(&&*asked.value));
            if let Some(Setting { source, .. }) = asked {
                return Err(format!("{source} asks for what asktell cannot do; {way_out}"));
            }
        }
        Ok(())
    }
}

fn is_for_the_driver(name: &str) -> bool {
    FOR_THE_DRIVER.contains(&name) || name.starts_with("options[") && name.ends_with(']')
}
