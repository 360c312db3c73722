"""A client that openapi-python-client generates from the served document."""

import importlib
import json
import subprocess
import sys
import urllib.request

import pytest


@pytest.fixture
def generated(server, tmp_path, monkeypatch):
    """Imports a module of the generated package."""
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--meta", "none"]
    command += ["--url", f"{server.url}/openapi.json", "--output-path", tmp_path / "generated"]
    subprocess.run(command, check=True, cwd=tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda module: importlib.import_module(f"generated.{module}")


def test_a_generated_client_runs_the_loop(generated, server, definition):
    models, client = generated("models"), generated("client").Client(server.url)

    def call(operation, *path, expect, **options):
        reply = generated(f"api.{operation}").sync_detailed(*path, client=client, **options)
        assert type(reply.parsed) is expect, reply.content
        return reply.parsed

    name = definition["name"]
    body = models.StudyDefinition.from_dict({**definition, "budget": 8})
    assert not call("studies.check_study", body=body, expect=models.DryRun).exists
    first, again = (call("studies.create_study", body=body, expect=models.Study) for _ in "12")
    assert first.id == again.id
    dry_run = f"{server.url}/v1/studies?dry_run=true"
    with urllib.request.urlopen(dry_run, json.dumps(body.to_dict()).encode()) as reply:
        assert models.DryRun.from_dict(json.load(reply)).exists

    for _ in range(8):
        (trial,) = call("loop.suggest", name, expect=models.Suggested).trials
        loss = (trial.parameters["x"] - 1) ** 2
        call("trials.report_progress", name, trial.id, expect=models.Verdict)
        step = models.Progress(ticket=trial.ticket, step=1, value=loss + 1)
        call("trials.report_progress", name, trial.id, body=step, expect=models.Verdict)
        result = models.Observation(trial=trial.id, ticket=trial.ticket, value=loss)
        call("loop.observe", name, body=result, expect=models.Recorded)
    assert call("loop.suggest", name, expect=models.Problem).code == "budget_reached"

    correction = models.Correction(ticket=trial.ticket, value=-1.0)
    call("trials.correct_trial", name, trial.id, body=correction, expect=models.Corrected)
    (best,) = call("loop.get_best", name, expect=models.BestTrials).trials
    assert (best.id, best.values["loss"]) == (trial.id, -1)
    edit = models.StudyEdit(budget=10)
    assert call("studies.edit_study", name, body=edit, expect=models.Study).budget == 10
    batch = models.SuggestRequest(count=2)
    assert len(call("loop.suggest", name, body=batch, expect=models.Suggested).trials) == 2

    assert len(call("trials.list_trials", name, expect=models.TrialPage).trials) == 10
    assert call("trials.get_trial", name, trial.id, expect=models.Trial).history
    assert call("trials.list_progress", name, trial.id, expect=models.ReportPage).progress
    point = models.QueuedPoint.from_dict({"parameters": {"x": 0}})
    call("trials.queue_trials", name, body=point, expect=models.Recorded)
    points = models.PredictRequest.from_dict({"points": [{"x": 0}]})
    call("insight.predict", name, body=points, expect=models.Predictions)
    call("insight.get_model", name, expect=models.ModelReport)
    call("insight.get_advice", name, expect=models.Advice)
    call("studies.delete_study", name, expect=type(None))
    assert call("studies.get_study", name, expect=models.Problem).code == "not_found"
