//! What the settings and libpq's default files ask of TLS.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::version::{TLS12, TLS13};
use tokio_rustls::rustls::{ClientConfig, SupportedProtocolVersion, crypto};

use super::settings::{Setting, Settings};
use super::trust::{Authorities, Verifier};
use crate::store::Failure;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

enum Roots {
    System,
    /// These alone are trusted.
    File(Setting),
}

pub struct Tls {
    pub mode: Mode,
    /// `None` takes any certificate.
    roots: Option<Roots>,
    revocations: Option<Setting>,
    /// The service's own certificate and key.
    identity: Option<(Setting, Setting)>,
    versions: Vec<&'static SupportedProtocolVersion>,
}

impl Tls {
    pub fn new(settings: &Settings, on_a_socket: bool) -> Result<Self, Failure> {
        let roots = file(settings, "sslrootcert", "root.crt")
            .map(|roots| if roots.value == "system" { Roots::System } else { Roots::File(roots) });
        let mode = mode(settings, matches!(roots, Some(Roots::System)))?;
        let versions = versions(settings)?;
        // psql never encrypts a Unix socket.
        if on_a_socket || mode == Mode::Disable {
            let mode = Mode::Disable;
            return Ok(Self { mode, roots: None, revocations: None, identity: None, versions });
        }
        let roots = match (roots, mode) {
            (None, Mode::VerifyFull) => Some(Roots::System),
            // Anybody can get some certificate from a public authority.
            (None, Mode::VerifyCa) => {
                return Err("sslmode=verify-ca needs the authority's certificate as sslrootcert; \
                            for a public authority, use sslmode=verify-full"
                    .into());
            }
            (roots, _) => roots,
        };
        let revocations = match (&roots, settings.filled("sslcrl")) {
            (Some(Roots::File(_)), _) => file(settings, "sslcrl", "root.crl"),
            (None, Some(list)) => return Err(format!("{} needs sslrootcert", list.source).into()),
            (_, list) => list,
        };
        let key = file(settings, "sslkey", "postgresql.key");
        let identity = match (file(settings, "sslcert", "postgresql.crt"), key) {
            (Some(own), None) => return Err(format!("{} needs sslkey", own.source).into()),
            (own, key) => own.zip(key),
        };
        Ok(Self { mode, roots, revocations, identity, versions })
    }

    /// sqlx's `sslmode` for the same, if it has one. It cannot be made to distrust the system's
    /// authorities, and knows nothing of revocations or versions.
    pub fn driver_mode(&self) -> Option<&'static str> {
        let is_plain = self.roots.is_none() && self.identity.is_none() && self.versions.len() == 2;
        match self.mode {
            Mode::Disable => Some("disable"),
            Mode::Prefer if is_plain => Some("prefer"),
            Mode::Require if is_plain => Some("require"),
            _ => None,
        }
    }

    /// The settings that a failed handshake may be due to.
    pub fn demands(&self) -> String {
        let mut demands = vec![match &self.roots {
            None => "sslmode",
            Some(Roots::System) => "sslmode=verify-full with the system's authorities",
            Some(Roots::File(roots)) => &roots.source,
        }];
        demands.extend(self.revocations.iter().map(|list| list.source.as_str()));
        demands.extend((self.versions.len() < 2).then_some("ssl_min/max_protocol_version"));
        demands.join(", ")
    }

    /// Reads the files anew, so that a renewed certificate needs no restart.
    pub fn config(&self) -> Result<ClientConfig, Failure> {
        #[allow(deprecated, reason = "sqlx and ureq use it too")]
        let provider = Arc::new(crypto::ring::default_provider());
        let authorities = self.roots.as_ref().map(|roots| {
            let certificates = match roots {
                Roots::System => rustls_native_certs::load_native_certs().certs,
                Roots::File(roots) => read_pem(roots)?,
            };
            let revocations = self.revocations.as_ref().map(read_pem).transpose()?;
            Authorities::new(certificates, revocations.unwrap_or_default(), &provider)
                .map_err(|error| format!("cannot use {}: {error}", self.demands()))
        });
        let verifier = Verifier {
            authorities: authorities.transpose()?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let config = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&self.versions)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((own, key)) = &self.identity else { return Ok(config.with_no_client_auth()) };
        if is_open_to_others(Path::new(&key.value)) {
            return Err(format!("others may read {}; give it mode 0600", key.source).into());
        }
        let config = config.with_client_auth_cert(read_pem(own)?, read_pem(key)?.swap_remove(0));
        Ok(config.map_err(|error| format!("cannot use {} with its key: {error}", own.source))?)
    }
}

fn mode(settings: &Settings, trusts_the_system: bool) -> Result<Mode, String> {
    let Some(Setting { value, source }) = settings.get("sslmode") else {
        let required = settings.get("requiressl").is_some_and(|old| old.value.starts_with('1'));
        let usual = if required { Mode::Require } else { Mode::Prefer };
        return Ok(if trusts_the_system { Mode::VerifyFull } else { usual });
    };
    let mode = match value.to_lowercase().as_str() {
        // `allow` tries plain text first. Where that is turned away, the start fails.
        "disable" | "allow" => Mode::Disable,
        "prefer" => Mode::Prefer,
        "require" => Mode::Require,
        "verify-ca" => Mode::VerifyCa,
        "verify-full" => Mode::VerifyFull,
        _ => {
            return Err(format!(
                "{source} must be disable, allow, prefer, require, verify-ca or verify-full"
            ));
        }
    };
    if trusts_the_system && mode != Mode::VerifyFull {
        return Err(format!("with sslrootcert=system, {source} must be verify-full"));
    }
    Ok(mode)
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let minor = |keyword| {
        let find = |Setting { value, source }| {
            let mut known = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"].iter();
            let minor = known.position(|name| name.eq_ignore_ascii_case(&value));
            minor.ok_or(source + " must be TLSv1.2 or TLSv1.3")
        };
        settings.filled(keyword).map(find).transpose()
    };
    let least = minor("ssl_min_protocol_version")?.unwrap_or(0);
    let most = minor("ssl_max_protocol_version")?.unwrap_or(3);
    let mut versions = vec![(3, &TLS13), (2, &TLS12)];
    versions.retain(|(minor, _)| (least..=most).contains(minor));
    if versions.is_empty() {
        return Err("ssl_max_protocol_version leaves neither TLSv1.2 nor TLSv1.3".to_owned());
    }
    Ok(versions.into_iter().map(|(_, version)| version).collect())
}

/// The file that is named, or else libpq's default one if it exists.
fn file(settings: &Settings, keyword: &str, default: &str) -> Option<Setting> {
    settings.filled(keyword).or_else(|| {
        let folder = if cfg!(windows) {
            PathBuf::from(std::env::var_os("APPDATA")?).join("postgresql")
        } else {
            std::env::home_dir()?.join(".postgresql")
        };
        let value = Some(folder.join(default)).filter(|path| path.exists())?.display().to_string();
        Some(Setting { source: format!("the default {keyword} {value}"), value })
    })
}

/// At least one item. The path is not shown, since a key may have been pasted in its place.
fn read_pem<T: PemObject>(file: &Setting) -> Result<Vec<T>, String> {
    let items = T::pem_file_iter(&file.value).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match items {
        Ok(items) if !items.is_empty() => Ok(items),
        Ok(_) => Err(format!("{} has no unencrypted PEM item of the right kind", file.source)),
        Err(error) => Err(format!("cannot read {}: {error}", file.source)),
    }
}

/// As in psql, root may share a key with a group.
#[cfg(unix)]
fn is_open_to_others(key: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    key.metadata().is_ok_and(|key| key.mode() & if key.uid() == 0 { 0o037 } else { 0o077 } != 0)
}

#[cfg(not(unix))]
fn is_open_to_others(_: &Path) -> bool {
    false
}
