import json
import os
import shutil
import signal

from harness.server import FORWARD_TOKEN, TOKEN, Server
from harness.tool import wait_until

NODE = {"JOBWATT_FORWARD_TOKEN": FORWARD_TOKEN}
POOL = """
import os, time, jobwatt
worker = jobwatt.Worker(3)
while not os.path.exists("stop"):
    worker.poll()
    time.sleep(0.01)
"""


def await_copies(jobwatt, server):
    wait_until(lambda: all(map(server.has_copy_of, jobwatt.recordings())))
    wait_until(lambda: not jobwatt.processes("jw-forward"))


def await_longer(server, seconds):
    def all_longer(answer):
        return sum(node["duration_s"] > seconds for node in answer["nodes"]) == 2

    return max(n["duration_s"] for n in server.await_answer("runs/demo/nodes", all_longer)["nodes"])


def test_forwarding_outlasts_a_late_a_killed_and_an_emptied_server(jobwatt, remote, job):
    job.start("--live", remote.url, env=NODE)
    jobwatt.await_recording()
    seen = await_longer(remote.start(), 0)
    remote.stop(signal.SIGKILL)
    wait_until(lambda: jobwatt.report()["duration_s"] > seen + 1)
    seen = await_longer(remote.start(), seen + 1)
    remote.stop(signal.SIGKILL)
    shutil.rmtree(remote.folder)
    await_longer(remote.start(), seen)
    job.end()
    await_copies(jobwatt, remote)
    remote.await_answer("runs/demo", lambda run: run["state"] == "finished")
    assert jobwatt.report(remote.folder)["energy"] == jobwatt.report()["energy"]


def test_a_server_that_hangs_or_starts_after_the_job_harms_nothing_and_gets_it_all(jobwatt, remote):
    remote.start().process.send_signal(signal.SIGSTOP)
    done = jobwatt("run", "--live", remote.url, "--", "sh", "-c", "exit 3", env=NODE, status=3)
    assert "the server lacks some of this node's recording" in done.stderr
    assert jobwatt.report()["state"] == "finished"
    remote.stop(signal.SIGKILL)
    await_copies(jobwatt, remote.start())


def test_what_a_dead_forwarder_left_is_sent_by_the_command_that_the_user_is_told(
    jobwatt, remote, job
):
    job.start("--live", remote.url, env=NODE, nodes=1)
    remote.start().await_answer("runs/demo", lambda run: run["node_count"])
    (forwarder,) = jobwatt.processes("jw-forward")
    os.kill(forwarder, signal.SIGKILL)
    said = job.end()
    assert "the forwarder died" in said
    assert not remote.has_copy_of(jobwatt.recordings()[0])
    done = jobwatt.shell(said.split('"')[1], env=NODE)
    assert "has 1 recording of run demo" in done.stdout, done.stderr
    assert remote.has_copy_of(jobwatt.recordings()[0])


def test_a_run_with_no_writable_folder_is_forwarded_from_where_it_is_rescued(jobwatt, remote):
    jobwatt("run", "--out", "/dev/null/runs", "--live", remote.start().url, "true", env=NODE)
    (recording,) = jobwatt.folder.glob("jobwatt-runs-*/*/*.jwr")
    wait_until(lambda: remote.has_copy_of(recording))


def test_forwarding_to_a_server_on_the_jobs_own_folder_changes_nothing(jobwatt, server, job):
    job.start("--live", server.url, env=NODE)
    await_longer(server, 1)
    job.end()
    await_copies(jobwatt, server)
    report = jobwatt.report()
    assert report["state"] == "finished"
    assert not [each for each in report["warnings"] if each["code"].startswith("recording")]


def test_with_one_home_folder_no_token_has_to_be_copied_even_for_a_restart(jobwatt):
    server = Server(jobwatt, jobwatt.folder / "remote", env={}).start()
    first_token = server.token
    server.stop()
    jobwatt("run", "--live", server.url, "true")
    assert server.start().token != first_token
    await_copies(jobwatt, server)
    saved = jobwatt.folder / ".local/state/jobwatt/forward-token"
    assert saved.stat().st_mode & 0o777 == 0o600


def test_the_full_token_alone_serves_both_sides(jobwatt):
    server = Server(jobwatt, jobwatt.folder / "remote", env={"JOBWATT_TOKEN": TOKEN}).start()
    jobwatt("run", "--live", server.url, "true", env={"JOBWATT_TOKEN": TOKEN})
    await_copies(jobwatt, server)
    wrong = jobwatt("forward", "--live", server.url, env={"JOBWATT_TOKEN": "other"}, status=1)
    assert "the token is not this server's" in wrong.stderr
    assert "no token" in jobwatt("forward", "--live", server.url, status=1).stderr


def test_a_copy_is_only_ever_appended_to(remote):
    def deliver(offset, text):
        target = f"/api/v1/runs/demo/recordings/n1.0a1b2c3d.jwr?offset={offset}"
        response = remote.request("POST", target, text)
        return response.status, json.loads(response.content)["length"]

    remote.start()
    assert deliver(3, "def") == (409, 0)
    assert deliver(0, "abc") == (200, 3)
    assert deliver(1, "XXde") == (200, 5)
    assert deliver(0, "X") == (200, 5)
    assert deliver(6, "X") == (409, 5)
    assert (remote.folder / "demo/n1.0a1b2c3d.jwr").read_text() == "abcde"


def test_commands_reach_nodes_that_share_no_folder_with_the_server(jobwatt, remote, job):
    def order(command):
        body = json.dumps({"command": command, "timeout_s": 50})
        response = remote.request("POST", "/api/v1/runs/demo/control", body)
        return response.status, json.loads(response.content)

    job.start("--live", remote.start().url, "--allow-control", env=NODE, program=POOL)
    run = remote.await_answer("runs/demo", lambda run: run["node_count"] == 2)
    assert run["allows_control"]
    wait_until(lambda: len(order("-1 n")[1]["ranks"]) == 2)
    status, answer = order("1 s 3")
    assert (status, answer["complete"]) == (200, True)
    assert [(rank["rank"], rank["host"]) for rank in answer["ranks"]] == [(1, "n1")]

    def states():
        return jobwatt("control", remote.url, "status", env={"JOBWATT_TOKEN": TOKEN}).stdout

    wait_until(lambda: states() == "rank 0 on n0: running 3\nrank 1 on n1: parked 3\n")
    assert order("1 x")[0] == 400
    assert order("wake")[0] == 200
    job.end()
    await_copies(jobwatt, remote)
    assert order("wake") == (403, {"error": "run demo is not running"})


def test_a_job_without_allow_control_refuses_commands(jobwatt, server, job):
    job.start(nodes=1)
    assert not server.await_answer("runs/demo", lambda run: run["node_count"])["allows_control"]
    refusal = jobwatt("control", server.url, "0", "n", env={"JOBWATT_TOKEN": TOKEN}, status=1)
    assert "--allow-control" in refusal.stderr
