//! A small HTTP client, and the ask/tell loop in its terms.

use ureq::http::{HeaderMap, Request};

use super::{Value, float, json, list};

/// Sends requests to paths under one URL.
#[derive(Clone)]
pub struct Client {
    pub url: String,
    headers: Vec<(String, String)>,
    agent: ureq::Agent,
}

impl Client {
    pub fn new(url: &str) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let config = config.timeout_global(Some(std::time::Duration::from_secs(300)));
        Self { url: url.to_owned(), headers: Vec::new(), agent: config.build().into() }
    }

    /// The same client, sending one more header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub fn try_send(&self, method: &str, path: &str, body: &[u8]) -> Result<Response, ureq::Error> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let (head, mut body) = match method {
            "GET" | "DELETE" => self.agent.run(request.body(())?)?,
            _ => self.agent.run(request.body(body)?)?,
        }
        .into_parts();
        let text = String::from_utf8_lossy(&body.with_config().limit(u64::MAX).read_to_vec()?)
            .into_owned();
        Ok(Response { status: head.status.as_u16(), headers: head.headers, text })
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Response {
        self.try_send(method, path, body.as_ref()).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, "")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Response {
        self.send("POST", path, body.to_string())
    }

    #[track_caller]
    pub fn patch(&self, path: &str, body: Value) -> Response {
        self.send("PATCH", path, body.to_string())
    }

    /// Creates the study [`Study::definition`] makes of `fields`.
    #[track_caller]
    pub fn create(&self, fields: Value) -> Study {
        let created = self.post("/v1/studies", Study::definition(fields)).expect(201);
        self.study(created["name"].as_str().unwrap())
    }

    pub fn study(&self, name: &str) -> Study {
        Study(Self { url: format!("{}/v1/studies/{name}", self.url), ..self.clone() })
    }
}

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Response {
    /// The JSON body of a response with this status.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        self.expect(200)
    }

    /// Checks an error's status, format and code, and that its detail mentions `phrase`.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str, phrase: &str) -> Value {
        let problem = self.expect(status);
        assert_eq!(self.header("content-type"), Some("application/problem+json"));
        assert_eq!(
            (&problem["code"], &problem["status"]),
            (&json!(code), &json!(status)),
            "{problem}"
        );
        assert!(problem["detail"].as_str().unwrap().contains(phrase), "no {phrase:?} in {problem}");
        assert_eq!(self.header("retry-after").is_some(), matches!(status, 429 | 503));
        problem
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}

/// A client whose paths are under one study.
#[derive(Clone)]
pub struct Study(Client);

impl std::ops::Deref for Study {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}

impl Study {
    /// The study `s`, which minimises `loss` over `x` in 0..1 with seed 1, but for `fields`.
    pub fn definition(fields: Value) -> Value {
        let mut definition = json!({
            "name": "s",
            "parameters": [float("x", 0.0, 1.0)],
            "objectives": [{"name": "loss", "goal": "minimize"}],
            "seed": 1,
        });
        definition.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        definition
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        Self(self.0.with(name, value))
    }

    #[track_caller]
    pub fn suggest(&self, request: Value) -> Vec<Value> {
        list(&self.post("/suggest", request).ok()["trials"])
    }

    /// One trial.
    #[track_caller]
    pub fn ask(&self) -> Value {
        self.suggest(json!({})).remove(0)
    }

    /// The trial as one observation leaves it.
    #[track_caller]
    pub fn observe(&self, observation: Value) -> Value {
        self.post("/observe", observation).ok()["trials"][0].take()
    }

    #[track_caller]
    pub fn tell(&self, trial: &Value, value: f64) -> Value {
        self.observe(json!({"trial": trial["id"], "value": value}))
    }

    /// Adds results from elsewhere: parameters and a value each.
    #[track_caller]
    pub fn load(&self, results: impl IntoIterator<Item = (Value, f64)>) -> Vec<Value> {
        let rows = results
            .into_iter()
            .map(|(parameters, value)| json!({"parameters": parameters, "value": value}));
        list(
            &self.post("/observe", json!({"observations": rows.collect::<Vec<_>>()})).ok()["trials"],
        )
    }

    /// Asks and tells `rounds` times. The objective gets the whole trial.
    #[track_caller]
    pub fn optimise(&self, rounds: usize, mut objective: impl FnMut(&Value) -> f64) -> Vec<Value> {
        let round = |_| {
            let trial = self.ask();
            self.tell(&trial, objective(&trial))
        };
        (0..rounds).map(round).collect()
    }

    #[track_caller]
    pub fn trials(&self) -> Vec<Value> {
        list(&self.get("/trials?limit=10000").ok()["trials"])
    }

    #[track_caller]
    pub fn trial(&self, id: u64) -> Value {
        self.get(&format!("/trials/{id}")).ok()
    }

    /// The first of the best trials, or null.
    #[track_caller]
    pub fn best(&self) -> Value {
        self.get("/best").ok()["trials"][0].clone()
    }

    #[track_caller]
    pub fn counts(&self) -> Value {
        self.get("").ok()["counts"].take()
    }
}
