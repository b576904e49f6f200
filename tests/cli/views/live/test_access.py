import contextlib
import socket
import subprocess
from pathlib import Path

import pytest
from harness.server import FORWARD_TOKEN, TOKEN, TOKENS, Server, bearer
from harness.tool import wait_until

RUN = "/api/v1/runs/demo"
READS = ["/", "/metrics", "/api/v1/server", "/api/v1/runs", RUN, f"{RUN}/keys", f"{RUN}/plot"]
DELIVERY = f"{RUN}/recordings/n1.0a1b2c3d.jwr?offset=0"
AUTHORISED = f"Authorization: Bearer {TOKEN}\r\n"


def connect(server, text):
    peer = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    peer.sendall(text.encode("latin-1"))
    return peer


def all_that_comes(peer):
    with peer, peer.makefile("rb") as stream:
        return stream.read().decode()


def test_every_route_needs_the_token_and_the_forwarding_one_opens_only_its_own(jobwatt, server):
    jobwatt("run", "--run-id", "demo", "true")
    asked = [("GET", target) for target in READS] + [("POST", f"{RUN}/control")]
    for method, target in asked:
        for token, status in [(None, 401), ("x" + TOKEN[1:], 401), (FORWARD_TOKEN, 403)]:
            response = server.request(method, target, headers=bearer(token))
            assert (target, response.status) == (target, status)
            assert b"demo" not in response.content
    assert [server.request("GET", target).status for target in READS] == [200] * len(READS)
    assert server.request("POST", DELIVERY, headers={}).status == 401
    assert server.request("POST", DELIVERY, headers=bearer(FORWARD_TOKEN)).status == 200

    assert server.request("GET", f"/?token={TOKEN}", headers={}).status == 200
    assert server.request("GET", f"/?token={FORWARD_TOKEN}", headers={}).status == 401
    assert server.request("GET", f"/api/v1/runs?token={TOKEN}", headers={}).status == 401


def test_a_token_is_made_unless_one_is_given_and_a_given_one_shows_nowhere(jobwatt, remote, job):
    made = Server(jobwatt, jobwatt.runs, env={}).start()
    assert made.printed == f"{made.url}/?token={made.token}"
    assert len(made.token) == 64
    assert made.get("runs")["runs"] == []

    job.start("--live", remote.start().url, env=TOKENS, nodes=1)
    remote.await_answer("runs/demo", lambda run: run["node_count"])
    shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in jobwatt.processes()]
    shown += [job.end(), remote.stop(), jobwatt("metadata", jobwatt.runs).stdout]
    shown += [jobwatt("config", env=TOKENS).stdout]
    url = f"{remote.url}/?token={TOKEN}"
    shown += [jobwatt("run", "--live", url, "true", status=125).stderr]
    shown += [jobwatt("control", url, "status", env=TOKENS, status=2).stderr]
    assert not [text for text in shown if TOKEN in text or FORWARD_TOKEN in text]

    same = {"JOBWATT_TOKEN": TOKEN, "JOBWATT_FORWARD_TOKEN": TOKEN}
    assert "every node could read" in jobwatt("serve", env=same, status=2).stderr


def test_another_sites_page_cannot_drive_the_api(server):
    def ask(method, origin):
        return server.request(method, "/api/v1/runs", headers={**bearer(TOKEN), "Origin": origin})

    assert ask("GET", server.url).status == 200
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        for response in (ask("GET", origin), ask("OPTIONS", origin)):
            assert response.status == 403
            assert not response.getheader("Access-Control-Allow-Origin")
    page = server.request("GET", f"/?token={TOKEN}", headers={})
    assert "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")
    assert not page.getheader("Set-Cookie")


def test_no_name_and_no_link_leads_out_of_the_data_folder(jobwatt, remote):
    jobwatt("run", "--run-id", "outside", "true")
    (recording,) = jobwatt.recordings()
    content = recording.read_bytes()
    remote.start()
    (remote.folder / "linked").symlink_to(recording.parent)
    (remote.folder / "demo").mkdir()
    (remote.folder / "demo" / recording.name).symlink_to(recording)
    before = set(jobwatt.folder.rglob("*"))

    outside = "..%2Fjobwatt-runs%2Foutside"
    for run, name in [
        ("..", "n1.0a1b2c3d.jwr"),
        ("%2e%2e", "n1.0a1b2c3d.jwr"),
        (outside, "n1.0a1b2c3d.jwr"),
        ("linked", "n1.0a1b2c3d.jwr"),
        ("demo", recording.name),
        ("demo", "..%2F..%2Fn1.0a1b2c3d.jwr"),
        ("demo", "n1%00.0a1b2c3d.jwr"),
        ("demo", "control.log"),
    ]:
        target = f"/api/v1/runs/{run}/recordings/{name}?offset=0"
        assert remote.request("POST", target, content + b"more").status >= 400, target
    assert set(jobwatt.folder.rglob("*")) == before
    assert recording.read_bytes() == content

    assert [remote.get(f"runs/{run}") for run in ("..", outside, "linked")] == [None] * 3
    assert remote.get("runs/demo")["node_count"] == 0
    assert remote.request("GET", "/../jobwatt-runs/outside/" + recording.name).status == 404


def test_oversized_malformed_and_slow_requests_are_refused_while_others_are_served(server):
    post = f"POST {DELIVERY} HTTP/1.1\r\n{AUTHORISED}"
    refused = {
        connect(server, "GET /api/v1/runs HTTP/1.1\r\nX-Slow: "): 408,
        connect(server, f"{post}Content-Length: 99999999999\r\n\r\n"): 413,
        connect(server, f"{post}Content-Length: -1\r\n\r\n"): 400,
        connect(server, f"{post}Transfer-Encoding: chunked\r\n\r\n"): 411,
        connect(server, f"POST {DELIVERY} HTTP/1.1\r\nContent-Length: 5\r\n\r\n"): 401,
        connect(server, f"GET /{'a' * 20_000} HTTP/1.1\r\n\r\n"): 431,
        connect(server, "GET / HTTP/1.1\r\n" + "X: many\r\n" * 2000 + "\r\n"): 431,
        connect(server, "\x16\x03\x01 no HTTP\r\n\r\n"): 400,
    }
    mute = connect(server, "")
    assert server.get("runs")["runs"] == []
    for peer, status in refused.items():
        assert all_that_comes(peer).startswith(f"HTTP/1.1 {status} ")
    assert all_that_comes(mute) == ""
    for body in ("", "[", "[" * 4000, "[]", '{"command": 1}', '{"command": "n", "timeout_s": -1}'):
        (server.folder / "demo").mkdir(exist_ok=True)
        assert server.request("POST", f"{RUN}/control", body).status == 400, body


def test_a_viewer_that_does_not_read_is_dropped(server):
    request = f"GET /live.js HTTP/1.1\r\n{AUTHORISED}\r\n"
    peer = connect(server, request * 500)

    def is_reset():
        assert server.get("runs")["runs"] == []
        return peer.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    with contextlib.closing(peer):
        wait_until(is_reset)


@pytest.fixture
def certificate(tmp_path):
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    make = ["openssl", "req", "-x509", *subject, *key, "-out", "cert.pem"]
    subprocess.run(make, cwd=tmp_path, check=True, capture_output=True)
    return tmp_path / "cert.pem"


def test_tls_carries_a_run_only_to_a_server_that_is_vouched_for(jobwatt, certificate):
    tls = ("--tls-cert", certificate, "--tls-key", "key.pem")
    server = Server(jobwatt, jobwatt.folder / "remote", *tls).start()
    url = server.printed
    assert url.startswith("https://")
    jobwatt("run", "--live", url, "--tls-ca", "cert.pem", "true", env=TOKENS)
    wait_until(lambda: server.has_copy_of(jobwatt.recordings()[0]))
    assert "--tls-ca" in jobwatt("forward", "--live", url, env=TOKENS, status=1).stderr
    assert "cannot reach" in jobwatt("forward", "--live", server.url, env=TOKENS, status=1).stderr
