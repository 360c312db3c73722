//! TLS towards PostgreSQL, beside psql on the same settings.

use std::process::Command;

use super::{assert_refused, certificates};
use crate::harness::*;

#[derive(Clone, Copy)]
enum Outcome {
    BothConnect,
    /// Each with what the service's message must name.
    BothRefuse(&'static str),
    OnlyPsqlConnects(&'static str),
    /// With the system's authorities, which psql knows only from version 16 and only when told to.
    ServiceConnects,
}
use Outcome::*;

const PASSWORD: &str = "scram-sha-256";

/// Each case has words for the URL's query, and in capitals for the environment. The server is reached
/// as `localhost`, which its certificates name, and the system trusts the authority `public`.
#[track_caller]
fn compare(postgres: &OwnPostgres, cases: &[(&str, Outcome)]) {
    let database = &postgres.database;
    let mut wrong = Vec::new();
    for &(case, outcome) in cases {
        let (variables, query): (Vec<_>, Vec<_>) =
            case.split_whitespace().partition(|word| word.starts_with(char::is_uppercase));
        let url = postgres.direct_url.replace("127.0.0.1", "localhost");
        let url = format!("{url}?{}", query.join("&"));
        let mut environment = vec![("HOME", "empty"), ("SSL_CERT_FILE", "public.crt")];
        environment.extend(variables.iter().filter_map(|word| word.split_once('=')));

        let mut psql = Command::new("psql");
        psql.args(["-Xwc", "SELECT 1", &url]).current_dir(&database.folder);
        let psql = psql.envs(environment.iter().copied()).output().unwrap();
        if !matches!(outcome, ServiceConnects) {
            let connects = !matches!(outcome, BothRefuse(_));
            assert_eq!(psql.status.success(), connects, "{case}: {psql:?}");
        }
        let refusal = database.refusal(&url, &environment);
        let is_right = match outcome {
            BothConnect | ServiceConnects => refusal.is_none(),
            BothRefuse(name) | OnlyPsqlConnects(name) => {
                refusal.as_ref().is_some_and(|said| said.contains(name))
            }
        };
        wrong.extend((!is_right).then(|| format!("{case}: {refusal:?}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn with_certificates() -> OwnPostgres {
    let postgres = OwnPostgres::start();
    certificates::make(&postgres);
    postgres
}

#[test]
fn plain_text_is_refused_wherever_psql_refuses_it() {
    compare(
        &with_certificates(),
        &[
            ("", BothConnect),
            ("HOME=trusting", BothConnect),
            ("sslmode=disable PGSSLMODE=require", BothConnect),
            ("channel_binding=prefer gssencmode=disable", BothConnect),
            ("sslmode=require", BothRefuse("sslmode")),
            ("sslmode=require HOME=trusting", BothRefuse("sslmode")),
            ("sslmode=disable sslmode=require", BothRefuse("sslmode")),
            ("sslmode=verify_full", BothRefuse("the URL's sslmode")),
            ("ssl=true", BothRefuse("\"ssl\"")),
            ("PGSSLMODE=verify_full", BothRefuse("PGSSLMODE")),
            ("PGSSLMODE=", BothRefuse("PGSSLMODE")),
            ("PGREQUIRESSL=1", BothRefuse("sslmode")),
            ("PGCHANNELBINDING=require", BothRefuse("PGCHANNELBINDING")),
            ("PGGSSENCMODE=require", BothRefuse("PGGSSENCMODE")),
            ("PGSERVICE=strict PGSERVICEFILE=services", BothRefuse("PGSERVICE")),
            ("require_auth=md5", BothRefuse("require_auth")),
        ],
    );
}

#[test]
fn what_only_a_later_psql_knows_is_honoured_or_refused() {
    let postgres = OwnPostgres::start();
    for (name, value, phrase) in [
        ("PGREQUIREAUTH", "md5", "PGREQUIREAUTH"),
        ("PGSSLCERTMODE", "require", "PGSSLCERTMODE"),
        ("PGSSLNEGOTIATION", "direct", "PGSSLNEGOTIATION"),
        ("PGSSLROOTCERT", "system", "does not offer TLS"),
    ] {
        assert_refused(postgres.database.refusal(&postgres.direct_url, &[(name, value)]), phrase);
    }
}

#[test]
fn a_certificate_is_checked_wherever_psql_checks_it() {
    let mut postgres = with_certificates();
    certificates::show(&mut postgres, "server", PASSWORD, "");
    compare(
        &postgres,
        &[
            ("", BothConnect),
            ("sslmode=require", BothConnect),
            ("sslmode=require sslrootcert=ours.crt", BothConnect),
            ("sslmode=verify-full sslrootcert=ours.crt", BothConnect),
            ("sslmode=verify-full HOME=trusting", BothConnect),
            ("sslmode=verify-ca sslrootcert=ours.crt host=127.0.0.1", BothConnect),
            ("sslmode=verify-full sslrootcert=ours.crt host=127.0.0.1", BothRefuse("name")),
            ("sslrootcert=public.crt", BothRefuse("sslrootcert")),
            ("sslmode=require sslrootcert=public.crt", BothRefuse("sslrootcert")),
            ("sslmode=require PGSSLROOTCERT=public.crt", BothRefuse("PGSSLROOTCERT")),
            ("sslmode=require HOME=doubting", BothRefuse("root.crt")),
            ("sslmode=require sslrootcert=expired.crt", BothRefuse("valid now")),
            ("sslmode=require sslrootcert=services", BothRefuse("sslrootcert")),
            ("sslmode=require sslrootcert=absent", OnlyPsqlConnects("sslrootcert")),
            // A private authority takes the place of the system's.
            (
                "sslmode=verify-full sslrootcert=public.crt SSL_CERT_FILE=ours.crt",
                BothRefuse("Issuer"),
            ),
            ("sslmode=verify-full HOME=doubting SSL_CERT_FILE=ours.crt", BothRefuse("Issuer")),
            ("sslmode=verify-ca SSL_CERT_FILE=ours.crt", BothRefuse("sslrootcert")),
            ("sslmode=verify-full", BothRefuse("the system's")),
            ("sslmode=verify-full SSL_CERT_FILE=ours.crt", ServiceConnects),
            ("sslrootcert=system SSL_CERT_FILE=ours.crt", ServiceConnects),
            (
                "sslmode=verify-ca sslrootcert=system SSL_CERT_FILE=ours.crt",
                BothRefuse("verify-full"),
            ),
            ("sslmode=require sslrootcert=ours.crt sslcrl=clean.crl", BothConnect),
            ("sslmode=require sslrootcert=ours.crt PGSSLCRL=revoked.crl", BothRefuse("Revoked")),
            ("sslmode=require sslrootcert=ours.crt sslcrl=foreign.crl", BothRefuse("sslcrl")),
            ("sslmode=verify-full HOME=revoking", BothRefuse("root.crl")),
            ("sslmode=require HOME=trusting PGSSLCRLDIR=empty", BothRefuse("PGSSLCRLDIR")),
            // As Neon gives it.
            ("sslmode=require channel_binding=require", OnlyPsqlConnects("channel_binding")),
        ],
    );

    certificates::show(&mut postgres, "below", PASSWORD, "ssl_max_protocol_version = 'TLSv1.2'");
    compare(
        &postgres,
        &[
            ("sslmode=verify-full sslrootcert=chain.crt", BothConnect),
            ("sslmode=verify-full sslrootcert=middle.crt", BothRefuse("no root")),
            ("sslmode=require PGSSLMINPROTOCOLVERSION=TLSv1.3", BothRefuse("protocol_version")),
        ],
    );

    certificates::show(&mut postgres, "ours", PASSWORD, "");
    compare(
        &postgres,
        &[
            ("sslmode=verify-full sslrootcert=ours.crt", BothConnect),
            ("sslmode=verify-full sslrootcert=ours.crt host=127.0.0.1", BothRefuse("name")),
            ("sslmode=require sslrootcert=public.crt", BothRefuse("sslrootcert")),
        ],
    );
}

#[test]
fn the_service_shows_its_own_certificate() {
    let mut postgres = with_certificates();
    certificates::show(&mut postgres, "server", "cert", "ssl_ca_file = 'ca.crt'");
    compare(
        &postgres,
        &[
            ("", BothRefuse("certificate")),
            ("sslcert=asktell.crt sslkey=asktell.key", BothConnect),
            ("HOME=known", BothConnect),
            ("sslcert=asktell.crt sslkey=open.key", BothRefuse("0600")),
        ],
    );
}

#[test]
fn a_verified_connection_serves_and_is_verified_each_time() {
    let mut postgres = with_certificates();
    certificates::show(&mut postgres, "server", PASSWORD, "");
    let (password, port) = ("p&s+s/ %41:é@", postgres.address().replace("127.0.0.1:", ""));
    let mut sql = postgres.database.sql();
    sql.execute(&format!("CREATE SCHEMA lab; ALTER ROLE asktell PASSWORD '{password}'")).unwrap();
    let line = format!("localhost:{port}:postgres:asktell:{}", password.replace(':', "\\:"));
    let url = format!(
        "postgres://asktell@localhost:{port}/postgres?sslmode=verify-full&sslrootcert=ours.crt\
         &application_name=bench&options=-csearch_path%3Dlab"
    );
    let passfile = postgres.place("pgpass", &line);
    let server =
        postgres.database.serve_with(&[("ASKTELL_DATABASE_URL", &url), ("PGPASSFILE", &passfile)]);
    let study = server.create(json!({}));
    study.load((0..3_000).map(|step| (json!({"x": f64::from(step) / 3e3}), 1.0)));
    assert_eq!(study.trials().len(), 3_000);
    assert_eq!(sql.texts("SELECT name FROM lab.asktell_studies"), ["s"]);
    let names =
        "SELECT DISTINCT application_name FROM pg_stat_activity WHERE application_name <> ''";
    assert_eq!(sql.texts(names), ["bench"]);

    certificates::show(&mut postgres, "public", PASSWORD, "");
    server.get("/readyz").refused(503, "unavailable", "database");
    certificates::show(&mut postgres, "server", PASSWORD, "");
    eventually("it is ready", || server.get("/readyz").status == 200);
}
