//! Angles and other parameters that go round.

use crate::harness::*;

on_both_databases!(an_optimum_beside_the_seam_is_found, a_value_beyond_the_seam_is_kept_as_told);

fn angle(name: &str) -> Value {
    json!({"name": name, "type": "float", "min": 0, "max": 360, "periodic": true})
}

fn an_optimum_beside_the_seam_is_found(database: &Database) {
    let server = database.serve();
    let peaks = [("a", 20.0), ("b", 335.0), ("c", 2.0)];
    let study = server.create(json!({"parameters": peaks.map(|(name, _)| angle(name))}));
    for _ in 0..35 {
        let trial = &study.post("/suggest", json!({})).ok()["trials"][0];
        let off = |(name, peak): (&str, f64)| trial["parameters"][name].as_f64().unwrap() - peak;
        let loss: f64 = peaks.map(|peak| 1.0 - off(peak).to_radians().cos()).iter().sum();
        study.post("/observe", json!({"trial": trial["id"], "value": loss})).ok();
    }
    let best = study.get("/best").ok();
    assert!(best["trials"][0]["values"]["loss"].as_f64().unwrap() < 0.003, "{best}");
    // The best value of `c` is nearly a bound, and there is nothing to widen.
    assert_eq!(study.get("/model").ok()["warnings"], json!([]));
}

fn a_value_beyond_the_seam_is_kept_as_told(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({"parameters": [angle("a")]}));
    for (a, value) in [(-10, 1.0), (90, 2.0), (180, 3.0), (270, 2.5)] {
        let reply = study.post("/observe", json!({"parameters": {"a": a}, "value": value})).ok();
        assert!(!reply.to_string().contains("bounds"), "{reply}");
    }
    assert_eq!(study.get("/best").ok()["trials"][0]["parameters"]["a"], -10.0);
    let points = [-10, 350, 710].map(|a| json!({"a": a}));
    let predictions = &study.post("/predict", json!({"points": points})).ok()["predictions"];
    assert!(predictions[0] == predictions[1] && predictions[1] == predictions[2]);

    let copy = server.study("copy");
    copy.send("POST", "/import", study.get("/export").text).expect(201);
    assert_eq!(copy.get("").ok()["parameters"], json!([angle("a")]));
    let embedded =
        json!({"parameters": (["a", "b", "c", "d"].map(angle)), "strategy": {"model": "rembo"}});
    server.post("/v1/dry-runs", Study::definition(embedded)).refused(422, "invalid", "periodic");
}
