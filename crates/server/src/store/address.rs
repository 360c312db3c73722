//! Vetting a PostgreSQL URL, so that no part of its password can end up in a message.

/// The parameters that sqlx reads. It would log any other, with its value, and go on without it.
const PARAMETERS: [&str; 18] = [
    "sslmode",
    "ssl-mode",
    "sslrootcert",
    "ssl-root-cert",
    "ssl-ca",
    "sslcert",
    "ssl-cert",
    "sslkey",
    "ssl-key",
    "statement-cache-capacity",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
];

/// No message quotes the URL.
pub fn check(url: &str) -> Result<(), &'static str> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let after_host = rest.find(['/', '?', '#']).map_or("", |end| &rest[end..]);
    // An unescaped `/`, `?` or `#` ends the password early, and its tail would be shown as a name.
    if after_host.contains(['@', '#']) {
        return Err("its URL has a character that needs escaping: in a password or a parameter, \
                    write / as %2F, ? as %3F, # as %23 and @ as %40");
    }
    let query = after_host.split_once('?').map_or("", |(_, query)| query);
    let mut names = query.split('&').filter_map(|pair| pair.split('=').next());
    let is_known =
        |name: &str| name.is_empty() || name.starts_with("options") || PARAMETERS.contains(&name);
    if !names.all(is_known) {
        return Err("its URL has an unknown parameter; the known ones are sslmode, sslrootcert, \
                    sslcert, sslkey, host, hostaddr, port, dbname, user, password, \
                    application_name, options and statement-cache-capacity");
    }
    Ok(())
}
