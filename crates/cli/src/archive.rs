//! `asktell export` and `asktell import`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use asktell_server::api::{Study, archive};
use serde_json::Value;
use ureq::SendBody;

use crate::client::{secret, study_name};
use crate::private;
use crate::target::{Purpose, Target};

#[derive(clap::Args)]
pub struct ExportOptions {
    /// The study's name.
    #[arg(value_parser = study_name)]
    study: String,
    /// The file to write, which appears only once it is whole [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct ImportOptions {
    /// An export, or - for standard input.
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The name to give the study [default: the one in the export]
    #[arg(long, value_parser = study_name)]
    name: Option<String>,
    #[command(flatten)]
    target: Target,
}

pub fn export(options: ExportOptions) -> anyhow::Result<()> {
    let connection = options.target.connect(Purpose::Read)?;
    let (client, path) = (&connection.client, format!("/studies/{}/export", options.study));
    let body = client.repeat(|| client.send(client.request("GET", &path), ()))?;
    let lines = BufReader::with_capacity(1 << 16, body.into_reader());
    match options.output.filter(|output| output != Path::new("-")) {
        Some(output) => save(lines, &output).with_context(|| format!("cannot write {output:?}")),
        None => copy_whole(lines, io::stdout().lock()),
    }
}

/// An export that breaks off leaves an earlier file of that name as it was.
fn save(lines: impl BufRead, output: &Path) -> anyhow::Result<()> {
    let output = fs::canonicalize(output).unwrap_or_else(|_| output.to_owned());
    if fs::metadata(&output).is_ok_and(|earlier| !earlier.is_file()) {
        return copy_whole(lines, File::create(output)?);
    }
    let draft = output.with_file_name(format!(".asktell-export-{}", &secret()[..12]));
    let file = private::create(&draft)?;
    let write = || {
        copy_whole(lines, &file)?;
        file.sync_all()?;
        Ok(fs::rename(&draft, &output)?)
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn copy_whole(mut lines: impl BufRead, output: impl Write) -> anyhow::Result<()> {
    let broken = "the export broke off: the study was edited meanwhile, or the server went away";
    let mut output = BufWriter::with_capacity(1 << 16, output);
    let (mut line, mut has_ended) = (Vec::new(), false);
    while lines.read_until(b'\n', &mut line).context(broken)? > 0 {
        output.write_all(&line)?;
        has_ended = line.starts_with(b"{\"end\":") && line.ends_with(b"\n");
        line.clear();
    }
    anyhow::ensure!(has_ended, broken);
    Ok(output.flush()?)
}

pub fn import(options: ImportOptions) -> anyhow::Result<()> {
    let file = &options.file;
    let unreadable = || format!("cannot read {file:?}");
    let mut input: Box<dyn BufRead> = match file == Path::new("-") {
        true => Box::new(io::stdin().lock()),
        false => Box::new(BufReader::new(File::open(file).with_context(unreadable)?)),
    };
    let mut first = Vec::new();
    input.by_ref().take(1 << 16).read_until(b'\n', &mut first).with_context(unreadable)?;
    let exported_name = name_in(&first).with_context(|| {
        format!("{file:?} is not an export, whose first line is UTF-8 JSON with `asktell_export`")
    })?;
    let name = options.name.unwrap_or(exported_name);
    let name = study_name(&name).map_err(|fault| anyhow::anyhow!("{fault}; give it a --name"))?;

    let connection = options.target.connect(Purpose::Write)?;
    let client = &connection.client;
    // A stream can be sent only once, so the waiting for a server and the likely refusal come first.
    match client.get::<Value>(&format!("/studies/{name}")) {
        Ok(_) => anyhow::bail!("study {name:?} exists; import it under another --name"),
        Err(failure) if failure.code == "not_found" => {}
        Err(failure) => return Err(failure.into()),
    }
    let request = client.request("POST", &format!("/studies/{name}/import"));
    let request =
        request.header("content-type", archive::CONTENT_TYPE).header("expect", "100-continue");
    let answer = client.send(request, SendBody::from_reader(&mut first.as_slice().chain(input)))?;
    let Study { counts, .. } = client.read(answer)?;
    eprintln!("Imported {name} into {} ({} completed).", connection.place, counts.completed);
    Ok(())
}

fn name_in(header: &[u8]) -> Option<String> {
    let header: Value =
        serde_json::from_str(str::from_utf8(header).ok()?.trim_start_matches('\u{feff}')).ok()?;
    header.get("asktell_export").map(|_| header["name"].as_str().unwrap_or_default().to_owned())
}
