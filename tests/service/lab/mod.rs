//! A laboratory's use of the service: recipes, campaigns and spreadsheets.

mod campaigns;
mod cells;
mod exports;
mod learning;
mod provenance;
mod recipes;
mod resending;
mod saved_files;
mod statistics;
mod worksheets;

use crate::harness::*;

/// The rows of a CSV reply, header first.
pub type Sheet = Vec<Vec<String>>;

#[track_caller]
pub fn sheet(response: &Response, separator: u8) -> Sheet {
    assert_eq!(response.status, 200, "{}", response.text);
    assert_eq!(response.header("content-type"), Some("text/csv; charset=utf-8"));
    let mut builder = csv::ReaderBuilder::new();
    let reader =
        builder.has_headers(false).delimiter(separator).from_reader(response.text.as_bytes());
    reader.into_records().map(|row| row.unwrap().iter().map(str::to_owned).collect()).collect()
}

#[track_caller]
pub fn worksheet(study: &Study, request: Value) -> Sheet {
    sheet(&study.send("POST", "/suggest?format=csv", request.to_string()), b',')
}

pub fn save(sheet: &Sheet, separator: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    sheet.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

#[track_caller]
pub fn cell<'a>(sheet: &'a mut Sheet, row: usize, title: &str) -> &'a mut String {
    let column = sheet[0].iter().position(|other| other == title).expect(title);
    &mut sheet[row][column]
}

#[track_caller]
pub fn upload(study: &Study, file: impl AsRef<[u8]>) -> Response {
    study.with("content-type", "text/csv").send("POST", "/observe", file)
}

#[track_caller]
fn assert_warns(reply: &Value, phrase: &str) {
    let warnings = list(&reply["warnings"]);
    let mentions = |warning: &Value| warning.as_str().unwrap().contains(phrase);
    assert!(warnings.iter().any(mentions), "no {phrase:?} in {warnings:?}");
}

/// Hands out these points as the next trials.
fn hand_out(study: &Study, points: Value) -> Vec<Value> {
    let trials: Value = list(&points).iter().map(|point| json!({"parameters": point})).collect();
    study.post("/trials", json!({"trials": trials})).expect(201);
    study.suggest(json!({"count": list(&points).len()}))
}

/// A study with a name of its own, so that no file counts as sent before.
fn fresh(server: &Server, mut fields: Value) -> Study {
    fields["name"] = format!("s{}", rand::random::<u64>()).into();
    server.create(fields)
}

fn stepped(name: &str, min: f64, max: f64, step: f64) -> Value {
    json!({"name": name, "type": "float", "min": min, "max": max, "step": step})
}

fn category(name: &str, values: Value) -> Value {
    json!({"name": name, "type": "categorical", "values": values})
}

fn maximize(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name, "goal": "maximize"})).collect()
}

/// Tells each trial's values, which must draw no warning.
#[track_caller]
fn tell_all(study: &Study, trials: &[Value], mut measure: impl FnMut(&Value) -> Value) {
    let told = |trial: &Value| json!({"trial": trial["id"], "values": measure(trial)});
    let reply = study
        .post("/observe", json!({"observations": trials.iter().map(told).collect::<Value>()}))
        .ok();
    assert_eq!(reply["warnings"], json!([]));
}

/// Checks that the service takes these points, as results from elsewhere, with no warning.
#[track_caller]
fn assert_accepted(study: &Study, trials: &[Value]) {
    let metric = study.get("").ok()["objectives"][0]["name"].take();
    let told = |trial: &Value| json!({"parameters": trial["parameters"], "values": {metric.as_str().unwrap(): 1}});
    let reply = study
        .post("/observe", json!({"observations": trials.iter().map(told).collect::<Value>()}))
        .ok();
    assert_eq!(reply["warnings"], json!([]));
}

fn revision(study: &Study) -> Value {
    study.get("").ok()["revision"].take()
}

/// Repeatable numbers spread evenly over 0..1.
fn uniform(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1u64 << 53) as f64
    }
}
