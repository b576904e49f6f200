"""The job cannot tell that it is measured, and neither can its caller."""

import os
import pty
import select
import signal
import subprocess
import sys
import time

import pytest
from harness.tool import process_state, wait_until

# Prints each signal that it gets, until its standard input ends.
SIGNAL_LOG = """
import os, select, signal, sys
reader, writer = os.pipe()
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
for name in "TERM INT HUP USR1 USR2 WINCH".split():
    signal.signal(getattr(signal, "SIG" + name), lambda *_: None)
print(os.getpid(), flush=True)
while reader in select.select([reader, 0], [], [])[0]:
    print(os.read(reader, 1)[0], flush=True)
"""


@pytest.mark.parametrize("status", [0, 1, 7, 125, 255])
def test_exit_code_reaches_the_caller(jobwatt, status):
    jobwatt("run", "--", "sh", "-c", f"exit {status}", status=status)
    report = jobwatt.report()
    assert (report["state"], report["exit_code"], report["signal"]) == ("finished", status, None)


@pytest.mark.parametrize("name", ["TERM", "KILL", "SEGV", "PIPE", "INT"])
def test_death_by_signal_reaches_the_caller(jobwatt, name):
    number = getattr(signal, "SIG" + name)
    result = jobwatt("run", "--", "sh", "-c", f"ulimit -c 0; kill -{name} $$", status=-number)
    assert f"ended with SIG{name}" in result.stderr
    report = jobwatt.report()
    assert (report["exit_code"], report["signal"]) == (None, number)


def test_a_command_that_cannot_run_ends_as_in_a_shell(jobwatt):
    assert "nonesuch: command not found" in jobwatt("run", "nonesuch", status=127).stderr
    (jobwatt.folder / "plain").write_text("echo hello")
    assert "permission denied" in jobwatt("run", "./plain", status=126).stderr
    (jobwatt.folder / "plain").chmod(0o755)
    assert jobwatt("run", "./plain").stdout == "hello\n"


def test_arguments_arrive_unchanged(jobwatt):
    words = ["[a,b]", "", "--help", "--", "-x", "two words", "--out=7"]
    expected = "".join(f"<{word}>" for word in words)
    assert jobwatt("run", "--", "printf", "<%s>", *words).stdout == expected
    assert jobwatt("run", "printf", "<%s>", *words).stdout == expected


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1", "USR2"])
@pytest.mark.parametrize("target", ["wrapper", "group"])
def test_a_signal_reaches_the_job_once(jobwatt, name, target):
    number = getattr(signal, "SIG" + name)
    job = jobwatt.start("run", "--", sys.executable, "-c", SIGNAL_LOG, stdin=subprocess.PIPE)
    job.stdout.readline()
    wait_until(lambda: jobwatt.processes("jw-witness"))
    (os.kill if target == "wrapper" else os.killpg)(job.pid, number)
    assert job.stdout.readline() == f"{number}\n"
    # Signals are handled in order, so a double would come before this one.
    os.kill(job.pid, signal.SIGWINCH)
    assert job.stdout.readline() == f"{signal.SIGWINCH}\n"
    assert job.communicate()[0] == ""
    assert job.returncode == 0


def test_helpers_do_not_answer_to_the_names_of_jobwatt_or_the_job(jobwatt):
    job = jobwatt.start("run", "--", "sleep", "30")
    for name in ("jw-witness", "jw-sampler"):
        (pid,) = wait_until(lambda name=name: jobwatt.processes(name))
        wait_until(lambda name=name, pid=pid: command_line(pid) == name)
    job.terminate()
    assert job.wait() == -signal.SIGTERM


def command_line(pid):
    with open(f"/proc/{pid}/cmdline") as line:
        return line.read().strip("\0")


def test_killing_the_wrapper_kills_the_job_and_ends_the_sampler(jobwatt):
    job = jobwatt.start("run", "--", "sleep", "300")
    jobwatt.await_recording()
    job.kill()
    job.wait()
    wait_until(lambda: not jobwatt.processes())
    assert jobwatt.report()["state"] == "interrupted"


def test_no_process_outlives_the_job(jobwatt):
    jobwatt("run", "--", "sleep", "0.2")
    wait_until(lambda: not jobwatt.processes(), seconds=2)


def test_pipes_carry_only_the_jobs_data(jobwatt):
    result = jobwatt.shell("seq 100000 | jobwatt run -- tac | jobwatt run -- tail -n 2")
    assert result.stdout == "2\n1\n"
    result = jobwatt.shell("jobwatt run -- yes | head -n 1; echo ${PIPESTATUS[0]}")
    assert result.stdout == "y\n141\n"


def test_a_reader_sees_the_end_when_the_job_closes_its_output(jobwatt):
    job = jobwatt.start("run", "--", "sh", "-c", "echo last; exec >&-; exec sleep 300")
    assert job.stdout.read() == "last\n"
    assert job.poll() is None


@pytest.mark.parametrize("setup", [":", "exec 7</dev/null", "exec <&-", "trap '' HUP CHLD PIPE"])
def test_the_job_inherits_what_it_would_without_jobwatt(jobwatt, setup):
    for probe in (
        "ls /proc/self/fd",
        "grep -E 'Sig(Blk|Ign)|Umask|Cpus_allowed:' /proc/self/status",
    ):
        plain = jobwatt.shell(f"{setup}; exec {probe}")
        wrapped = jobwatt.shell(f"{setup}; exec jobwatt run -- {probe}")
        assert plain.stdout
        assert (wrapped.stdout, wrapped.returncode) == (plain.stdout, plain.returncode)


def test_a_closed_or_broken_standard_error_changes_nothing(jobwatt):
    assert jobwatt.shell("jobwatt run -- sh -c 'exit 4' 2>&-").returncode == 4
    reader, writer = os.pipe()
    os.close(reader)
    jobwatt("run", "--", "sh", "-c", "exit 5", stderr=writer, status=5)
    os.close(writer)


def test_stopping_and_continuing_only_the_job_works(jobwatt):
    job = jobwatt.start("run", "--", sys.executable, "-c", SIGNAL_LOG, stdin=subprocess.PIPE)
    pid = int(job.stdout.readline())
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: process_state(job.pid) == "T")
    os.kill(pid, signal.SIGCONT)
    job.communicate()
    assert job.returncode == 0


class Terminal:
    """An interactive bash on a pseudo-terminal."""

    def __init__(self, jobwatt):
        self.master, slave = pty.openpty()
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", "env", "--default-signal", "bash", "--norc", "--noediting", "-i"],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=jobwatt.folder,
            env={**jobwatt.env, "PS1": "prompt> ", "TERM": "dumb"},
        )
        os.close(slave)
        self.unread = ""
        self.expect("prompt> ")

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        deadline = time.monotonic() + 30
        while text not in self.unread:
            left = max(0, deadline - time.monotonic())
            assert select.select([self.master], [], [], left)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.master, 4096).decode()
        self.unread = self.unread.partition(text)[2]


@pytest.fixture
def terminal(jobwatt):
    opened = Terminal(jobwatt)
    yield opened
    opened.shell.kill()
    opened.shell.wait()
    os.close(opened.master)


@pytest.mark.parametrize(
    "prefix", ["", "perl -e 'setpgrp; exec @ARGV' "], ids=["plain", "in a group of its own"]
)
def test_typing_ctrl_z_fg_and_ctrl_c(terminal, prefix):
    terminal.type(f"jobwatt run -- {prefix}sed -u s/ping/pong/\n")
    terminal.type("ping 1\n")
    terminal.expect("pong 1")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("fg\n")
    terminal.type("ping 2\n")
    terminal.expect("pong 2")
    terminal.type("\x03")
    terminal.expect("ended with SIGINT")
    terminal.expect("prompt> ")
    terminal.type("echo status=$?\n")
    terminal.expect("status=130")


def test_an_interactive_shell_is_a_job_like_any_other(terminal):
    terminal.type("jobwatt run -- env PS1=in'ner> ' bash --norc --noediting -i\n")
    terminal.expect("inner> ")
    terminal.type("exit 6\n")
    terminal.expect("ended with exit 6")
    terminal.expect("prompt> ")


def test_a_signal_that_reaches_the_witness_late_does_not_swallow_the_next(jobwatt):
    job = jobwatt.start("run", "--", sys.executable, "-c", SIGNAL_LOG, stdin=subprocess.PIPE)
    job.stdout.readline()
    os.kill(*wait_until(lambda: jobwatt.processes("jw-witness")), signal.SIGTERM)
    time.sleep(1)
    job.terminate()
    assert job.stdout.readline() == f"{signal.SIGTERM}\n"


def test_ctrl_c_between_rounds_ends_the_series(jobwatt):
    # The slow meter holds up the next round for long enough to aim at.
    meter = "sleep 0.5; echo node 100 W"
    job = jobwatt.start("run", "--rounds", 3, "--meter-command", meter, "sh", "-c", "echo $$")
    pid = int(job.stdout.readline())
    wait_until(lambda: process_state(pid) is None)
    os.killpg(job.pid, signal.SIGINT)
    output, errors = job.communicate()
    assert output == ""
    assert "stopped after 1 of 3 rounds, because the job was told to end" in errors
