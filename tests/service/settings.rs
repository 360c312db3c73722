//! The settings in force are a strategy.

use crate::harness::*;

on_both_databases!(pasted_settings_give_the_same_suggestions);

fn pasted_settings_give_the_same_suggestions(database: &Database) {
    let server = database.serve();
    let kind = json!({"name": "kind", "type": "categorical", "values": ["a", "b"]});
    let two = json!([{"name": "loss", "goal": "minimize"}, {"name": "cost", "goal": "minimize"}]);
    let cases = [
        (json!({}), 12),
        (
            json!({"parameters": [float("x", 0.0, 1.0), float("y", 0.0, 1.0), kind], "budget": 90}),
            12,
        ),
        (json!({"objectives": two}), 5),
        (json!({"outcome_constraints": ["cost <= 0.5"]}), 5),
        (json!({"strategy": {"kappa": 1, "inference": "mcmc"}}), 3),
    ];
    for (index, (mut fields, rounds)) in cases.into_iter().enumerate() {
        fields["name"] = format!("default-{index}").into();
        let default = server.create(fields.clone());
        let settings = default.get("/advice").ok()["settings"].take();
        let parts = settings.as_object().unwrap().iter();
        let parts =
            parts.filter(|(name, _)| !["batch_size", "constraints"].contains(&name.as_str()));
        fields["strategy"] =
            parts.map(|(name, setting)| (name.clone(), setting["value"].clone())).collect();
        assert!(!fields["strategy"].to_string().contains("auto"), "{fields}");
        fields["name"] = format!("pasted-{index}").into();
        let pasted = server.create(fields);

        let campaign = |study: &Study| {
            let mut points = Vec::new();
            for trial in (0..rounds).flat_map(|_| study.suggest(json!({"count": 3}))) {
                let x = setting(&trial, "x");
                let loss = (x - 0.3).powi(2) + f64::from(trial["id"] == 17);
                study.observe(
                    json!({"trial": trial["id"], "values": {"loss": loss, "cost": 1.0 - x}}),
                );
                points.push(trial["parameters"].clone());
            }
            if index == 0 {
                // More than an `exact` model takes.
                study.load(
                    (0..5001)
                        .map(|row| f64::from(row) / 5001.0)
                        .map(|x| (json!({"x": x}), (x - 0.3).powi(2))),
                );
                points.push(study.ask()["parameters"].take());
            }
            points
        };
        assert_eq!(campaign(&pasted), campaign(&default), "case {index}");
    }
}
