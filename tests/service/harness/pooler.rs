//! A PgBouncer in front of a test's own PostgreSQL.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::LazyLock;

use super::{OwnPostgres, eventually, succeeds};

static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    succeeds(&mut Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/find-pgbouncer.sh")))
});

/// The second setting is the default from PgBouncer 1.24 on.
pub const TRANSACTION_MODE: &str = "pool_mode = transaction\nmax_prepared_statements = 200";

pub struct Pooler {
    pub url: String,
    process: Child,
}

impl OwnPostgres {
    /// With PgBouncer's defaults, but for these lines of its configuration.
    pub fn pooler(&self, settings: &str) -> Pooler {
        let program = PROGRAM.trim();
        let (host, server_port) = self.address().split_once(':').unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let port = address.port();
        let users = self.place("users.txt", &format!("\"asktell\" \"{}\"\n", self.password()));
        let configuration = format!(
            "[databases]\n* = host={host} port={server_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {users}\n\
             {settings}\n"
        );
        let mut command = Command::new(program);
        if rustix::process::geteuid().is_root() {
            command.args(["-u", "nobody"]);
        }
        command.arg("-q").arg(self.place(&format!("pgbouncer-{port}.ini"), &configuration));
        let url = self.direct_url.replace(self.address(), &address.to_string());
        let mut pooler = Pooler { url, process: command.spawn().unwrap() };
        eventually("PgBouncer listens", || {
            assert!(pooler.process.try_wait().unwrap().is_none(), "PgBouncer has exited");
            TcpStream::connect(address).is_ok()
        });
        pooler
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
