//! Calling the service over HTTP, and calling again when a failure may pass.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Request, Response, Uri, request};
use ureq::tls::{Certificate, TlsConfig};
use ureq::{Agent, AsSendBody, Body};

/// Well over the service's own limit on the model work of one call.
const SILENCE: Duration = Duration::from_secs(120);
/// How long a call is repeated for, unless the client is [persistent](Client::persistent).
const PATIENCE: Duration = Duration::from_secs(3);

/// Why a call failed.
#[derive(Debug, Default, Deserialize)]
pub struct Failure {
    /// `None` if no answer came.
    pub status: Option<u16>,
    /// The service's name for the error. Empty if something else answered.
    pub code: String,
    pub detail: String,
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

impl std::error::Error for Failure {}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let hint = if self.status == Some(401) { " (set ASKTELL_TOKEN)" } else { "" };
        write!(formatter, "{}{hint}", crate::table::printable(&self.detail))
    }
}

impl Failure {
    /// The trial that a call was about is gone, or its id now belongs to another.
    pub fn is_about_a_lost_trial(&self) -> bool {
        matches!(self.code.as_str(), "wrong_trial" | "not_found")
    }

    /// The service was away or overloaded, as opposed to refusing.
    fn may_pass(&self) -> bool {
        match self.status {
            None | Some(408 | 500 | 502..=504) => true,
            Some(429) => matches!(self.code.as_str(), "" | "busy"),
            Some(_) => false,
        }
    }
}

type OnOutage = Arc<dyn Fn(&Failure) + Send + Sync>;

#[derive(Clone)]
pub struct Client {
    url: String,
    token: Option<String>,
    agent: Agent,
    on_outage: Option<OnOutage>,
}

impl Client {
    pub fn new(url: &str, token: Option<String>) -> anyhow::Result<Self> {
        anyhow::ensure!(!url.contains('@'), "the URL must hold no password; set ASKTELL_TOKEN");
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.query().is_none());
        let Some(uri) = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https"))) else {
            // It is not quoted, since it may be a token, or have a password in its query.
            anyhow::bail!("that is not a server's URL, such as http://127.0.0.1:8080");
        };
        let is_clean = |token: &String| token.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        anyhow::ensure!(token.iter().all(is_clean), "ASKTELL_TOKEN must be printable ASCII");
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_per_read(Some(SILENCE))
            .timeout_per_write(Some(SILENCE))
            .user_agent(concat!("asktell/", env!("CARGO_PKG_VERSION")));
        if is_loopback(uri.host().unwrap_or_default()) {
            config = config.proxy(None);
        }
        if uri.scheme_str() == Some("https") {
            let roots = rustls_native_certs::load_native_certs().certs;
            let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned());
            config = config.tls_config(TlsConfig::builder().root_certs(roots.into()).build());
        }
        let url = url.trim_end_matches('/').to_owned();
        Ok(Self { url, token, agent: config.build().into(), on_outage: None })
    }

    /// The same client, but it never gives up on a failure that may pass.
    pub fn persistent(&self, on_outage: impl Fn(&Failure) + Send + Sync + 'static) -> Self {
        Self { on_outage: Some(Arc::new(on_outage)), ..self.clone() }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.repeat(|| self.read(self.send(self.request("GET", path), ())?))
    }

    /// Has its effect once, however often it has to be sent.
    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &[u8]) -> Result<T, Failure> {
        let key = secret();
        let request = || self.json_request("POST", path).header("idempotency-key", &key);
        self.repeat(|| self.read(self.send(request(), body)?))
    }

    pub fn patch<T: DeserializeOwned>(&self, path: &str, body: &[u8]) -> Result<T, Failure> {
        self.repeat(|| self.read(self.send(self.json_request("PATCH", path), body)?))
    }

    /// A request for a path under `/v1`.
    pub fn request(&self, method: &str, path: &str) -> request::Builder {
        let request = Request::builder().method(method).uri(format!("{}/v1{path}", self.url));
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn json_request(&self, method: &str, path: &str) -> request::Builder {
        self.request(method, path).header("content-type", "application/json")
    }

    /// Sends a request once, and gives the body of a success.
    pub fn send(&self, request: request::Builder, body: impl AsSendBody) -> Result<Body, Failure> {
        let request = request.body(body).map_err(|error| self.no_answer(error))?;
        let response = self.agent.run(request).map_err(|error| self.no_answer(error))?;
        if response.status().is_success() {
            Ok(response.into_body())
        } else {
            Err(self.refusal(response))
        }
    }

    pub fn read<T: DeserializeOwned>(&self, body: Body) -> Result<T, Failure> {
        let bytes = body.into_with_config().read_to_vec().map_err(|error| self.no_answer(error))?;
        serde_json::from_slice(&bytes).map_err(|error| Failure {
            status: Some(200),
            detail: format!("{} does not answer as asktell does: {error}", self.url),
            ..Failure::default()
        })
    }

    pub fn repeat<T>(&self, mut call: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(50));
        loop {
            let failure = match call() {
                Err(failure) if failure.may_pass() => failure,
                result => return result,
            };
            match &self.on_outage {
                Some(notify) => notify(&failure),
                None if start.elapsed() > PATIENCE => return Err(failure),
                None => {}
            }
            // The random share keeps many machines from coming back all at once.
            let wait = pause.max(failure.retry_after.unwrap_or_default());
            std::thread::sleep(wait.mul_f64(rand::random_range(1.0..1.5)));
            pause = (pause * 2).min(Duration::from_secs(3));
        }
    }

    fn no_answer(&self, cause: impl std::fmt::Display) -> Failure {
        Failure { detail: format!("no answer from {}: {cause}", self.url), ..Failure::default() }
    }

    fn refusal(&self, response: Response<Body>) -> Failure {
        let status = response.status();
        let header = response.headers().get("retry-after");
        let seconds = header.and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
        let failure = self.read(response.into_body()).unwrap_or_else(|_| Failure {
            detail: format!("{} answered {status}", self.url),
            ..Failure::default()
        });
        let retry_after = seconds.map(|seconds| Duration::from_secs(seconds.min(60)));
        Failure { status: Some(status.as_u16()), retry_after, ..failure }
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// A text that nobody can guess.
pub fn secret() -> String {
    format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>())
}

/// Reads a study's name from the command line. One that passes is safe in a URL.
pub fn study_name(text: &str) -> Result<String, String> {
    match asktell_server::api::is_study_name(text) {
        true => Ok(text.to_owned()),
        false => Err("a study's name is 1 to 255 letters, digits or `-._~`".to_owned()),
    }
}
