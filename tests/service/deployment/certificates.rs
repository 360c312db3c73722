//! Certificates for a test's PostgreSQL, made with `openssl`.

use std::process::Command;

use crate::harness::*;

/// `ours` and `public` are authorities, `expired` is `ours` out of date, and `middle` is under `ours`.
const SCRIPT: &str = r#"
umask 077
cat > openssl.cnf <<END
[req]
distinguished_name = none
[none]
[authority]
basicConstraints = critical, CA:TRUE
subjectAltName = DNS:localhost
[holder]
subjectAltName = DNS:localhost
[ca]
default_ca = issuer
[issuer]
database = index
crlnumber = number
rand_serial = yes
new_certs_dir = .
unique_subject = no
default_md = sha256
default_days = 2
default_crl_days = 2
policy = any
[any]
commonName = supplied
END
export OPENSSL_CONF=openssl.cnf
: > index
echo 01 > number
request() {
  openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$1" -keyout "$1.key" -out "$1.csr"
}
by() { issuer=$1; shift; openssl ca -batch -notext -cert "$issuer.crt" -keyfile "$issuer.key" "$@"; }
issue() { request "$1"; by "$2" -extensions "$3" -in "$1.csr" -out "$1.crt"; }
for root in ours public; do
  request $root
  by $root -selfsign -extensions authority -in $root.csr -out $root.crt
done
by ours -selfsign -extensions authority -in ours.csr -out expired.crt -startdate 200101000000Z -enddate 200102000000Z
issue server ours holder
issue asktell ours holder
issue middle ours authority
issue below middle holder
cat ours.crt middle.crt > chain.crt
by ours -gencrl -out clean.crl
by public -gencrl -out foreign.crl
by ours -revoke server.crt
by ours -gencrl -out revoked.crl
mkdir -p empty trusting/.postgresql doubting/.postgresql revoking/.postgresql known/.postgresql
cp ours.crt trusting/.postgresql/root.crt
cp public.crt doubting/.postgresql/root.crt
cp ours.crt revoking/.postgresql/root.crt
cp revoked.crl revoking/.postgresql/root.crl
cp asktell.crt known/.postgresql/postgresql.crt
cp asktell.key known/.postgresql/postgresql.key
cp asktell.key open.key
chmod 644 open.key
printf '[strict]\nsslmode=verify-full\nsslrootcert=public.crt\n' > services
"#;

/// Makes them in the test's folder, with some home folders that hold them as libpq's default files.
pub fn make(postgres: &OwnPostgres) {
    succeeds(Command::new("sh").args(["-ec", SCRIPT]).current_dir(&postgres.database.folder));
}

/// Restarts it to take only TLS, with the certificate `name`, a method of login and more settings.
pub fn show(postgres: &mut OwnPostgres, name: &str, login: &str, settings: &str) {
    let (certificate, key) = (format!("{name}.crt"), format!("{name}.key"));
    for (from, to) in [(&*certificate, "server.crt"), (&key, "server.key"), ("ours.crt", "ca.crt")]
    {
        postgres.place(to, &std::fs::read_to_string(postgres.database.folder.join(from)).unwrap());
    }
    postgres.place("pg_hba.conf", &format!("hostssl all all all {login}\n"));
    postgres.place("postgresql.auto.conf", &format!("ssl = on\n{settings}\n"));
    postgres.control("restart");
}
