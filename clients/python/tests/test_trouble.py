"""Interruptions, outages, threads and forks."""

import http.client
import http.server
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import asktell
import pytest
from conftest import eventually, states


def worker(server, study, code, **options):
    start = f"import asktell, os, sys, time\nstudy = asktell.Client({server.url!r})"
    script = f"{start}.load_study({study.name!r})\n{code}"
    return subprocess.Popen([sys.executable, "-c", script], **options)


def test_leaving_the_loop_abandons_the_trial(study):
    for _ in study.trials():
        break
    with pytest.raises(KeyboardInterrupt):
        for _ in study.trials():
            raise KeyboardInterrupt
    with pytest.raises(RuntimeError, match="trial 3 got no result"):
        list(study.trials())
    assert states(study) == ["abandoned"] * 3
    eventually(lambda: "asktell-leases" not in [thread.name for thread in threading.enumerate()])


def test_a_block_tells_a_fault_from_an_interruption(study):
    first, second, third = study.suggest(3)
    with pytest.raises(ValueError), first:
        raise ValueError("diverged \udcff")
    with pytest.raises(KeyboardInterrupt), second:
        raise KeyboardInterrupt
    with pytest.raises(ValueError), third:
        third.observe(1)
        raise ValueError
    assert states(study) == ["failed", "abandoned", "completed"]
    assert first.data["reason"] == "ValueError: diverged ?"


def test_ctrl_c_abandons_the_trial_of_a_loop_that_is_kept(server, study):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "loop = study.trials()\nfor trial in loop: print(flush=True); time.sleep(600)"
    )
    with worker(server, study, code, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
    assert states(study) == ["abandoned"]


def test_leases_are_renewed_and_a_dead_worker_s_place_comes_back(server, client, definition):
    study = client.create_study(definition, budget=1, lease_seconds=1)
    with worker(server, study, "for trial in study.trials(): time.sleep(600)") as process:
        try:
            eventually(study.list_trials)
            expiries = set()
            eventually(
                lambda: expiries.add(study.get_trial(1).data["expires_at"]) or len(expiries) > 3
            )
        finally:
            process.kill()
    for trial in study.trials():
        trial.observe(1)
    assert states(study) == ["expired", "completed"]


def test_a_paused_study_is_waited_for(study):
    study.edit(paused=True)
    threading.Timer(0.3, lambda: study.edit(paused=False)).start()
    for trial in study.trials(limit=2):
        trial.observe(1)
    assert states(study) == ["completed"] * 2


def test_a_result_waits_for_the_server(start_server, definition):
    server = start_server()
    study = asktell.Client(server.url).create_study(definition, budget=2)
    for trial in study.trials():
        server.kill()
        restart = threading.Timer(0.3, server.start)
        restart.start()
        trial.observe(trial.id)
        restart.join()
    assert [trial.values["loss"] for trial in study.list_trials()] == [1, 2]


def test_a_result_that_cannot_be_sent_is_logged(start_server, definition, caplog):
    server = start_server()
    study = asktell.Client(server.url, retry_seconds=0.1).create_study(definition)
    with pytest.raises(asktell.Unreachable, match=server.url):
        for trial in study.trials():
            server.kill()
            trial.observe(0.125)
    assert f'{{"trial":1,"ticket":"{trial.ticket}","value":0.125}}' in caplog.text


def test_a_lost_answer_repeats_nothing(server, study):
    seen = set()

    class LosesEachFirstAnswer(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            onward = http.client.HTTPConnection(server.url.removeprefix("http://"))
            onward.request(self.command, self.path, body, dict(self.headers))
            answer = onward.getresponse()
            text = answer.read()
            onward.close()
            if self.path in seen:
                self.send_response_only(answer.status)
                self.end_headers()
                self.wfile.write(text)
            seen.add(self.path)

        do_GET = do_POST = relay

    with http.server.HTTPServer(("127.0.0.1", 0), LosesEachFirstAnswer) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        far = asktell.Client(f"http://127.0.0.1:{relay.server_port}").load_study(study.name)
        far.suggest(2)
        far.observe({"x": 1}, 1)
        relay.shutdown()
    assert states(study) == ["pending", "pending", "completed"]


def drain(study):
    for trial in study.trials():
        trial.observe(trial.parameters["x"])


def evaluate(trial):
    trial.observe(trial.parameters["x"])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_forks_and_pickles_share_a_study(client, definition):
    study = client.create_study(definition, budget=60)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(evaluate, study.suggest(4, lease_seconds=60))
    forks = [multiprocessing.get_context("fork").Process(target=drain, args=[study]) for _ in "abc"]
    for fork in forks:
        fork.start()
    with ThreadPoolExecutor() as pool:
        list(pool.map(drain, [study] * 4))
    for fork in forks:
        fork.join()
        assert fork.exitcode == 0
    trials = study.list_trials()
    assert len(trials) == 60
    assert all(trial.values["loss"] == trial.parameters["x"] for trial in trials)


def test_a_forked_child_may_tell_the_result_and_never_abandons(server, study):
    code = """
for trial in study.trials(limit=2):
    if os.fork() == 0:
        if trial.id == 1:
            trial.observe(1)
        sys.exit()
    os.wait()
    if trial.id == 2:
        assert study.get_trial(2).state == "pending"
        trial.observe(2)
"""
    assert worker(server, study, code).wait() == 0
    assert states(study) == ["completed"] * 2
