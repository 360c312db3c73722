//! `asktell studies` and `asktell best`.

use std::io::{ErrorKind, Write};

use asktell_server::api::{Study, Trial};
use serde::Deserialize;
use serde_json::Value;

use crate::client::{Client, study_name};
use crate::table::{plain, short, table};
use crate::target::{Purpose, Target};

#[derive(clap::Args)]
pub struct StudiesOptions {
    /// Print JSON, as the API has it.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct BestOptions {
    /// The study's name.
    #[arg(value_parser = study_name)]
    study: String,
    /// Print JSON, as the API has it.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Deserialize)]
pub struct Best {
    pub trials: Vec<Trial>,
    recommended: Vec<Trial>,
}

pub fn studies(options: StudiesOptions) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct Page {
        studies: Vec<Value>,
        next: Option<u64>,
    }
    let connection = options.target.connect(Purpose::Read)?;
    let (mut studies, mut next) = (Vec::new(), Some(0));
    while let Some(after) = next {
        let page: Page = connection.client.get(&format!("/studies?after={after}"))?;
        studies.extend(page.studies);
        next = page.next;
    }
    drop(connection);
    if options.json {
        return print(&format!("{:#}\n", serde_json::json!({"studies": studies})));
    }
    let head = ["NAME", "COMPLETED", "PENDING", "FAILED", "BUDGET", "CREATED", "OBJECTIVES"];
    let mut rows = vec![head.map(str::to_owned).to_vec()];
    for study in studies {
        rows.push(study_row(serde_json::from_value(study)?));
    }
    print(&table(&rows))
}

fn study_row(study: Study) -> Vec<String> {
    let goals = study.objectives.iter().map(|objective| {
        format!("{} {}", plain(&serde_json::json!(objective.goal)), objective.name)
    });
    let budget = study.budget.map(|budget| format!("{}/{budget}", study.budget_used));
    vec![
        study.name + if study.paused { " (paused)" } else { "" },
        study.counts.completed.to_string(),
        study.counts.pending.to_string(),
        study.counts.failed.to_string(),
        budget.unwrap_or_else(|| "none".to_owned()),
        study.created_at.to_string().chars().take("YYYY-MM-DD".len()).collect(),
        goals.collect::<Vec<_>>().join(", "),
    ]
}

pub fn best(options: BestOptions) -> anyhow::Result<()> {
    let text = {
        let connection = options.target.connect(Purpose::Read)?;
        describe_best(&connection.client, &options.study, options.json)?
    };
    print(&text)
}

/// The best trials as a table or as JSON.
pub fn describe_best(client: &Client, name: &str, json: bool) -> anyhow::Result<String> {
    let best: Value = client.get(&format!("/studies/{name}/best"))?;
    if json {
        return Ok(format!("{best:#}\n"));
    }
    let (best, study): (Best, Study) =
        (serde_json::from_value(best)?, client.get(&format!("/studies/{name}"))?);
    let mut text = match (best.trials.as_slice(), study.counts.completed) {
        ([], 0) => return Ok("No trial has been completed.\n".to_owned()),
        ([], _) => {
            "No completed trial is legal, has every objective and meets the outcome constraints.\n"
                .to_owned()
        }
        (trials, _) => trial_table(&study, trials),
    };
    let is_best =
        |trial: &Trial| best.trials.iter().any(|best| best.parameters == trial.parameters);
    if let ([objective], Some(trusted)) = (study.objectives.as_slice(), best.recommended.first())
        && let Some(estimate) = trusted.prediction.as_ref().and_then(|all| all.get(&objective.name))
        && !is_best(trusted)
    {
        let (mean, sd) = (short(estimate.mean), short(estimate.sd));
        text += &format!("\nAllowing for noise, the model trusts this one most ({mean} ± {sd}):\n");
        text += &trial_table(&study, std::slice::from_ref(trusted));
    }
    Ok(text)
}

/// One trial is a list of names and values, and several are a row each.
fn trial_table(study: &Study, trials: &[Trial]) -> String {
    let mut metrics: Vec<&String> = study.objectives.iter().map(|goal| &goal.name).collect();
    for name in trials.iter().flat_map(|trial| trial.values.keys()) {
        if !metrics.contains(&name) {
            metrics.push(name);
        }
    }
    let parameters = || study.parameters.iter().map(|parameter| &parameter.name);
    let names = metrics.iter().copied().chain(parameters()).cloned();
    let head: Vec<String> = ["trial".to_owned()].into_iter().chain(names).collect();
    let row = |trial: &Trial| -> Vec<String> {
        let values = metrics.iter().map(|name| {
            let value = Value::from(*trial.values.get(*name)?);
            Some(format!("{value}{}", set_aside_mark(trial, name)).into())
        });
        let settings = parameters().map(|name| trial.parameters.get(name).cloned());
        let cells = [Some(trial.id.into())].into_iter().chain(values).chain(settings);
        cells.map(|cell: Option<Value>| cell.as_ref().map_or("-".to_owned(), plain)).collect()
    };
    let rows: Vec<Vec<String>> = match trials {
        [only] => head.into_iter().zip(row(only)).map(|(name, cell)| vec![name, cell]).collect(),
        _ => [head].into_iter().chain(trials.iter().map(row)).collect(),
    };
    let mut text = table(&rows);
    if trials.iter().any(|trial| !trial.set_aside.is_empty()) {
        text += "The model leaves out what is set aside, since other results contradict it.\n";
    }
    text
}

/// What follows a value that the model does not believe.
pub fn set_aside_mark(trial: &Trial, metric: &String) -> &'static str {
    if trial.set_aside.contains(metric) { " (set aside)" } else { "" }
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
