"""The lines as people see them: the summary at 80 columns, and progress on a terminal."""

import os
import pty
import re
import threading
import time
import unicodedata
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness.tool import unwrapped


def printed(jobwatt, command):
    jobwatt.shell(f"jobwatt {command} > printed 2>&1")
    return (jobwatt.folder / "printed").read_text()


def on_terminal(jobwatt, *arguments):
    screen, terminal = pty.openpty()
    output = b""
    with jobwatt.start(*arguments, stdout=terminal, stderr=terminal):
        os.close(terminal)
        try:
            while piece := os.read(screen, 4096):
                output += piece
        except OSError:  # which is how a terminal ends
            os.close(screen)
    return output.decode().replace("\r\n", "\n")


def columns(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


@pytest.mark.parametrize("name", ["solver", "a long name " * 8 + "!", "計算 " * 30 + "!"], ids=len)
def test_the_summary_fits_80_columns_with_its_later_lines_under_their_text(jobwatt, name):
    summary = printed(jobwatt, f"run --name '{name}' --rounds 2 --counters a:b:c -- sleep 0.3")
    assert max(map(columns, summary.splitlines())) <= 80, summary
    assert summary != unwrapped(summary)
    for line in unwrapped(summary).splitlines()[1:]:
        assert re.fullmatch(r"(  \S.*?  +\S.*)?", line), summary
    overview = printed(jobwatt, "report").partition("\nRun\n")[0]
    assert max(map(columns, overview.splitlines())) <= 80, overview


def test_a_long_path_stays_whole(jobwatt):
    folder = "runs" * 30
    assert f"  {folder}/id\n" in printed(jobwatt, f"run --out {folder} --run-id id -- true")


def test_a_warning_says_what_it_means_and_what_to_do_and_json_has_its_message(jobwatt):
    summary = jobwatt("run", "--rounds", 3, "--", "false", status=1).stderr
    (message,) = (w["message"] for w in jobwatt.report()["warnings"] if "rounds" in w["code"])
    assert message == "stopped after 1 of 3 rounds, because the job failed"
    explained = (
        f"{message}. The mean and its interval rest on fewer rounds. "
        "Look at the job's output, and repeat the run."
    )
    assert f"{explained} [rounds-stopped]\n" in summary
    assert explained in jobwatt("report").stdout
    assert explained in jobwatt("report", "--format", "markdown").stdout
    assert "rest on fewer rounds" in jobwatt("report", "--format", "html").stdout


def test_rounds_show_progress_between_the_jobs_lines_and_only_on_a_terminal(jobwatt):
    job = ("--rounds", 2, "--", "sh", "-c", "printf be; [ -e once ] || sleep 2; >once; echo gun")
    shown = on_terminal(jobwatt, "run", *job)
    assert re.match(r"begun\njobwatt: 1 of 2 rounds done, about \S+ s left\nbegun\n", shown), shown
    (jobwatt.folder / "once").unlink()
    assert "rounds done" not in jobwatt("run", *job).stderr
    (jobwatt.folder / "once").unlink()
    assert on_terminal(jobwatt, "run", "--quiet", *job) == "begun\nbegun\n"


class SlowPrometheus(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(self.server.delays.pop() if self.server.delays else 0)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"status": "success", "data": {"resultType": "matrix", "result": []}}')

    def log_message(self, *_):
        pass


def test_a_bar_shows_only_on_a_terminal_and_is_gone_before_the_next_message(jobwatt):
    jobwatt("run", "--run-id", "x", "--", "sleep", 0.1)
    with HTTPServer(("127.0.0.1", 0), SlowPrometheus) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        server.delays = [0.4]
        shown = on_terminal(jobwatt, "import", "--into", "x", "--prometheus", url)
        server.delays = [0.4]
        piped = jobwatt("import", "--into", "x", "--prometheus", url, status=1).stderr
        server.shutdown()
    bars, _, rest = shown.rpartition("\r\033[K")
    assert re.search(r"\rAsking Prometheus \[#* +\] \d+%", bars), shown
    assert rest == piped
    assert "has no samples" in piped
