//! Judging PostgreSQL's certificate by libpq's rules.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::SystemTime;

use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, ServerName, UnixTime,
};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use x509_cert::Certificate;
use x509_cert::crl::CertificateList;
use x509_cert::der::Decode;

use crate::store::Failure;

#[derive(Debug)]
pub struct Authorities {
    chains: Arc<WebPkiServerVerifier>,
    intermediates: Vec<CertificateDer<'static>>,
    /// A server may show one of the roots itself, as a self-signed one does. rustls has no such chain.
    trusted_as_they_are: Vec<CertificateDer<'static>>,
}

impl Authorities {
    pub fn new(
        certificates: Vec<CertificateDer<'static>>,
        mut revocations: Vec<CertificateRevocationListDer<'static>>,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, Failure> {
        let (roots, intermediates): (Vec<_>, _) = certificates.into_iter().partition(is_root);
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        if store.is_empty() {
            return Err("there is no root certificate that is valid now".into());
        }
        // rustls goes by an authority's first list.
        revocations.sort_by_cached_key(|list| {
            let list: Option<CertificateList> = Decode::from_der(list).ok();
            Reverse(list.map(|list| list.tbs_cert_list.this_update.to_system_time()))
        });
        let trusted_as_they_are = if revocations.is_empty() { roots } else { Vec::new() };
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone())
            .with_crls(revocations)
            .enforce_revocation_expiration()
            .build()?;
        Ok(Self { chains, intermediates, trusted_as_they_are })
    }
}

/// rustls would end a chain at any certificate that it is given, even an expired one.
fn is_root(certificate: &CertificateDer<'_>) -> bool {
    Certificate::from_der(certificate).is_ok_and(|certificate| {
        let fields = certificate.tbs_certificate();
        let (start, end) = (fields.validity().not_before, fields.validity().not_after);
        fields.issuer() == fields.subject()
            && (start.to_system_time()..=end.to_system_time()).contains(&SystemTime::now())
    })
}

#[derive(Debug)]
pub struct Verifier {
    /// `None` takes any certificate.
    pub authorities: Option<Authorities>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext};
        let Some(authorities) = &self.authorities else {
            return Ok(ServerCertVerified::assertion());
        };
        let verdict = if authorities.trusted_as_they_are.contains(shown) {
            verify_server_name(&ParsedCertificate::try_from(shown)?, name)
        } else {
            let intermediates = [intermediates, &authorities.intermediates].concat();
            authorities.chains.verify_server_cert(shown, &intermediates, name, ocsp, now).map(drop)
        };
        match verdict {
            // The name is checked last, so the chain has passed.
            Err(Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
                if !self.checks_name => {}
            verdict => verdict?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, shown, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, shown, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
