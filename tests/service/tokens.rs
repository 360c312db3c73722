//! Tokens, roles and globs, the guards of a service that has none, and where secrets must not show.

use std::process::Command;

use crate::harness::*;

on_both_databases!(
    each_role_may_do_what_it_should,
    a_glob_confines_a_token,
    changes_reach_every_replica,
    revoking_the_last_token_opens_nothing,
    idempotency_keys_belong_to_a_token,
);

/// Whether it succeeded, and all that it printed.
fn run(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn token_command(database: &Database, arguments: &[&str]) -> (bool, String) {
    run(database.command().arg("token").args(arguments))
}

fn each_role_may_do_what_it_should(database: &Database) {
    let secrets = ["reader", "worker", "admin"].map(|role| database.token(&["--role", role]));
    let server = database.serve();
    let study = server.bearing(&secrets[2]).create(json!({}));
    study.optimise(3, |trial| setting(trial, "x"));

    // Taken from the OpenAPI document, so that a new route cannot go unchecked.
    let document = server.get("/openapi.json").ok();
    let mut calls = Vec::new();
    for (route, item) in document["paths"].as_object().unwrap() {
        let methods = item.as_object().unwrap().keys().map(|method| method.to_uppercase());
        calls.extend(
            methods.map(|method| (method, route.replace("{name}", "s").replace("{id}", "1"))),
        );
    }
    calls.retain(|(_, path)| !matches!(path.as_str(), "/healthz" | "/readyz"));
    calls.sort_by_key(|(method, _)| method == "DELETE");
    assert!(calls.len() >= 15);
    for (method, path) in calls {
        let least = match method.as_str() {
            "GET" => 0,
            "POST" if path.ends_with("/predict") => 0,
            "POST" if !path.ends_with("/import") => 1,
            _ => 2,
        };
        let defines = matches!(path.as_str(), "/v1/studies" | "/v1/dry-runs");
        let body = if defines { Study::definition(json!({})) } else { json!({}) };
        let send = |client: &Client| client.send(&method, &path, body.to_string());
        let anonymous = send(&server);
        anonymous.refused(401, "unauthorized", "Bearer");
        assert_eq!(anonymous.header("www-authenticate"), Some("Bearer"));
        for (rank, secret) in secrets.iter().enumerate() {
            let status = send(&server.bearing(secret)).status;
            assert_eq!(status == 403, rank < least, "{method} {path} as role {rank}: {status}");
            assert!(status != 401 && status < 500, "{method} {path} as role {rank}: {status}");
        }
    }
    for path in ["/healthz", "/readyz", "/docs/"] {
        assert_eq!(server.get(path).status, 200, "{path}");
    }
    server.get("/v2/anything").refused(401, "unauthorized", "Bearer");
    server.bearing("guess").get("/v1/studies").refused(401, "unauthorized", "unknown or revoked");
}

fn a_glob_confines_a_token(database: &Database) {
    let secret = database.token(&["--role", "admin", "--study", "vision-*"]);
    let server = database.serve_with(&[("ASKTELL_TOKEN", "root\n")]);
    let (root, team) = (server.bearing("root"), server.bearing(&secret));
    for name in ["audio-1", "vision-1", "audio-2", "my-vision-2"] {
        root.create(json!({"name": name}));
    }
    team.create(json!({"name": "vision-2"})).ask();

    let first = team.get("/v1/studies?limit=1").ok();
    let rest = team.get(&format!("/v1/studies?after={}", first["next"])).ok();
    let names = |page: &Value| {
        list(&page["studies"]).iter().map(|study| study["name"].clone()).collect::<Value>()
    };
    assert_eq!((names(&first), names(&rest)), (json!(["vision-1"]), json!(["vision-2"])));
    for name in ["audio-1", "does-not-exist"] {
        team.study(name).get("").refused(403, "forbidden", "vision-*");
        team.study(name).send("DELETE", "", "").refused(403, "forbidden", "vision-*");
        let definition = Study::definition(json!({"name": name}));
        team.post("/v1/studies?dry_run=true", definition).refused(403, "forbidden", "vision-*");
    }
    let (made, said) = token_command(database, &["create", "--role", "reader", "--study", "a,b"]);
    assert!(!made && said.contains("* for any run"), "{said}");
}

fn changes_reach_every_replica(database: &Database) {
    let replicas = [database.serve(), database.serve()];
    let statuses = |secret: &str| {
        replicas.each_ref().map(|replica| replica.bearing(secret).get("/v1/studies").status)
    };
    assert_eq!(statuses("none needed"), [200, 200]);
    let first = database.token(&["--role", "reader", "--label", "night shift"]);
    assert_eq!((statuses("none needed"), statuses(&first)), ([401, 401], [200, 200]));
    let second = database.token(&["--role", "worker"]);
    assert_eq!(statuses(&second), [200, 200]);

    let (_, table) = token_command(database, &["list"]);
    assert!(!table.contains(&first) && table.lines().count() == 3, "{table}");
    let row = table.lines().find(|row| row.ends_with("night shift")).unwrap();
    assert!(token_command(database, &["revoke", row.split(' ').next().unwrap()]).0);
    assert_eq!((statuses(&first), statuses(&second)), ([401, 401], [200, 200]));
    let (revoked, said) = token_command(database, &["revoke", "asktell_mistyped"]);
    assert!(!revoked && said.contains("no such token") && !said.contains("mistyped"), "{said}");
}

fn revoking_the_last_token_opens_nothing(database: &Database) {
    let publicly = || {
        run(database.command().args(["serve", "--listen", "0.0.0.0:0"]).env("ASKTELL_TOKEN", " "))
    };
    assert!(publicly().1.contains("refusing to listen"));

    let secret = database.token(&["--role", "admin"]);
    let public = database.serve_with(&[("ASKTELL_LISTEN", "0.0.0.0:0")]);
    let outside = Client::new(&public.url.replace("0.0.0.0", "127.0.0.1"));
    let local = database.serve();
    outside.bearing(&secret).with("Host", "asktell.example").create(json!({}));
    assert!(token_command(database, &["revoke", &secret]).0);
    for client in [&outside, &local] {
        client.get("/v1/studies").refused(401, "unauthorized", "every token has been revoked");
        client.bearing(&secret).get("/v1/studies").refused(401, "unauthorized", "revoked");
    }
    database.serve().get("/v1/studies").refused(401, "unauthorized", "asktell token reopen");
    assert!(succeeds(database.command().arg("studies")).lines().count() == 2);

    let another = database.token(&["--role", "reader"]);
    let (reopened, said) = token_command(database, &["reopen"]);
    assert!(!reopened && said.contains("revoke every token first"), "{said}");
    assert_eq!(token_command(database, &["list"]).1.lines().count(), 3);
    assert!(token_command(database, &["revoke", &another]).0);
    assert!(token_command(database, &["reopen"]).0);
    outside.get("/readyz").ok();
    outside.get("/v1/studies").refused(401, "unauthorized", "restart");
    assert!(publicly().1.contains("refusing to listen"));
    database.serve().study("s").ask();
}

fn idempotency_keys_belong_to_a_token(database: &Database) {
    let secret = database.token(&["--role", "worker"]);
    let server = database.serve_with(&[("ASKTELL_TOKEN", "root")]);
    server.bearing("root").create(json!({}));
    let ask =
        |secret| server.bearing(secret).with("Idempotency-Key", "1").study("s").ask()["id"].take();
    assert_eq!([ask("root"), ask(&secret), ask("root"), ask(&secret)], [1, 2, 1, 2]);
}

#[test]
fn without_a_token_only_local_programs_get_in() {
    let database = Database::sqlite();
    let server = database.serve();
    let study = server.create(json!({}));
    let ask = |name: &str, value: &str| study.with(name, value).post("/suggest", json!({}));
    for host in ["rebound.example", "127.0.0.1.example:80", "localhost.example", "192.0.2.1:8080"] {
        ask("Host", host).refused(403, "forbidden", "Host");
        server.with("Host", host).get("/healthz").refused(403, "forbidden", "Host");
    }
    for name in ["Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via"] {
        study.with(name, "192.0.2.1").get("").refused(403, "forbidden", "proxied");
    }
    assert!(
        server.exchange("GET /v1/studies HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n").contains("proxied")
    );
    for origin in ["https://page.example", "null", "http://127.0.0.1:1"] {
        ask("Origin", origin).refused(403, "forbidden", "cross-origin");
    }
    ask("Sec-Fetch-Site", "same-site").refused(403, "forbidden", "cross-origin");
    assert_eq!(study.counts()["pending"], 0);

    for host in ["localhost:8080", "LOCALHOST", "[::1]:9000", "127.0.0.2"] {
        ask("Host", host).ok();
    }
    study
        .with("Sec-Fetch-Site", "same-origin")
        .with("Origin", &server.url)
        .post("/suggest", json!({}))
        .ok();
    // A link from another site may be followed.
    study.with("Sec-Fetch-Site", "cross-site").get("").ok();
}

#[test]
fn a_token_is_neither_stored_nor_logged() {
    let database = Database::sqlite();
    let secret = database.token(&["--role", "worker"]);
    let server = database.serve_with(&[("ASKTELL_TOKEN", "hunter2"), ("ASKTELL_LOG", "trace")]);
    server
        .bearing(&secret)
        .create(json!({}))
        .with("Idempotency-Key", "k")
        .post("/suggest", json!({}))
        .ok();
    server.bearing("hunter2").get("/v1/studies").ok();
    assert!(!server.bearing("hunter2x").get("/v1/studies?token=hunter2").text.contains("hunter2"));
    for file in std::fs::read_dir(&database.folder).unwrap() {
        let text =
            String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(!text.contains(&secret) && !text.contains("hunter2"));
    }
}

#[test]
fn no_message_shows_a_password() {
    let database = Database::sqlite();
    // Hangs up on every caller, so that each start fails.
    struct Nowhere;
    impl Network for Nowhere {
        fn connect(&self) -> Option<std::net::TcpStream> {
            None
        }

        fn delivers(&self) -> bool {
            false
        }
    }
    let address = relay(Nowhere.into());
    let passfile = database.folder.join("pgpass");
    std::fs::write(&passfile, "hunter2\n").unwrap();
    assert!(Command::new("chmod").arg("600").arg(&passfile).status().unwrap().success());
    let urls = [
        (format!("postgres://me:hunter2@{address}/db"), "PostgreSQL at"),
        (format!("postgres://me@{address}/db?password=hunter2"), "PostgreSQL at"),
        (format!("postgres://me@{address}/db"), "PostgreSQL at"),
        (format!("postgres://me@{address}/db?pasword=hunter2"), "unknown parameter"),
        (format!("postgres://me@{address}/db?password=a&hunter2"), "%26"),
        (format!("postgres://me:hunter2@{address}/db?sslmode=verify-full"), "PostgreSQL at"),
        // A password that begins with digits and a slash reads as a port and a database.
        (format!("postgres://{address}/hunter2@{address}/db"), "%2F"),
        (format!("postgres://{address}?a=hunter2@{address}/db"), "%3F"),
        (format!("mysql://me:hunter2@{address}/db"), "postgres://"),
    ];
    let says = |url: &str, arguments: &[&str], phrase: &str| {
        let mut command = database.command();
        command.env("ASKTELL_DATABASE_URL", url).env("ASKTELL_TOKEN", "hunter2");
        let (_, said) =
            run(command.env("ASKTELL_LOG", "trace").env("PGPASSFILE", &passfile).args(arguments));
        assert!(said.contains(phrase) && !said.contains("hunter2"), "{url} {arguments:?}: {said}");
    };
    for (url, phrase) in &urls {
        says(url, &["serve"], phrase);
        says(url, &["token", "list"], phrase);
    }
    let url = &urls[0].0;
    says(url, &["serve", "--help"], "ASKTELL_DATABASE_URL");
    says(url, &["token", "create", "--help"], "ASKTELL_DATABASE_URL");
    says(url, &["serve", url], "unexpected argument");
    says(url, &["serve", "--listen", url], "HOST:PORT");
}
