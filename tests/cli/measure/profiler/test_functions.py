"""Energy by function, with --profile."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.hardware import nvml_environment
from harness.profiles import assert_adds_up, by_name, compile_program, joules, part_of_cpu
from harness.tool import ROOT, codes, wait_until

pytestmark = pytest.mark.usefixtures("idle_node")

LOOP = "while (clock() < 0.6 * CLOCKS_PER_SEC) for (volatile int i = 0; i < 99999; i = i + 1) {}"


def profile(jobwatt, *command):
    report = jobwatt.measure("--profile", "--", *command)
    assert not {code for code in codes(report) if code.startswith("profile")}
    assert_adds_up(report)
    return report


def busiest(report):
    return max(report["functions"], key=lambda row: row["own"]["cpu_s"])


def test_a_function_gets_the_watts_of_its_phase(jobwatt, simulator, sysfs):
    simulator.package(sysfs, lambda now: 250 if now % 1 >= 0.5 else 100)
    report = profile(jobwatt, compile_program(jobwatt.folder, "turns.c"), "4")
    functions = by_name(report["functions"])
    hot, cool = (joules(functions[name]["inclusive"]) for name in ("hot", "cool"))
    hot_s, cool_s = (functions[name]["inclusive"]["cpu_s"] for name in ("hot", "cool"))
    assert (hot / hot_s) / (cool / cool_s) == pytest.approx(2.5, rel=0.3)
    assert functions["hot"]["library"] == "turns"
    assert joules(functions["main"]["inclusive"]) == pytest.approx(hot + cool, rel=0.03)
    assert "(truncated)" not in functions
    energy = functions["hot"]["own"]["job_share"]["energy"]
    assert energy["low_joules"] < 0.95 * energy["joules"] < 0.9 * energy["high_joules"]
    text = jobwatt("report").stdout
    assert "shared by CPU time" in text
    assert text.index("Functions") < text.index("\n  hot ") < text.index("Activities")


def test_cxx_names_are_demangled_and_outlast_the_program(jobwatt):
    source = f"""#include <ctime>
        namespace mesh {{ template <class T> [[gnu::noinline]] void refine(T) {{ {LOOP} }} }}
        int main() {{ mesh::refine(1.0); }}"""
    program = compile_program(jobwatt.folder, "app.cpp", source, "c++")
    profile(jobwatt, program)
    program.unlink()
    for summary in jobwatt.runs.glob("*/*.jws"):
        summary.unlink()
    assert busiest(jobwatt.report())["name"] == "void mesh::refine<double>(double)"


def test_a_program_that_removes_itself_keeps_its_names(jobwatt):
    source = f"""#include <time.h>
        #include <unistd.h>
        int main(int count, char** words) {{ unlink(words[0]); {LOOP} }}"""
    program = compile_program(jobwatt.folder, "app.c", source)
    assert busiest(profile(jobwatt, program))["name"] == "main"


def test_a_session_with_no_command_says_that_it_has_no_profile(jobwatt):
    jobwatt.options = {}
    done = jobwatt.shell("jobwatt start --profile && sleep 0.3 && jobwatt stop")
    assert "there is no profile" in done.stderr
    assert jobwatt.report()["functions"] == []


def test_fortran_procedures_have_their_module(jobwatt):
    source = """module heat
        contains
          subroutine diffuse(x)
            real(8), volatile :: x
            do i = 1, 200000000
              x = x * 0.5 + 1
            end do
          end subroutine
        end module
        program main
          use heat
          real(8), volatile :: x = 0
          call diffuse(x)
        end program"""
    program = compile_program(jobwatt.folder, "app.f90", source, "gfortran", ["-fno-inline"])
    assert busiest(profile(jobwatt, program))["name"] == "heat::diffuse"


def test_python_functions_are_named_also_in_a_worker_and_leave_no_file(jobwatt):
    python = Path(os.environ.get("JOBWATT_TEST_PYTHON", ROOT / "build/python-3.13/bin/python3"))
    if not python.exists():
        pytest.skip("there is no Python 3.12 or later; set JOBWATT_TEST_PYTHON")
    (jobwatt.folder / "train.py").write_text(
        "import argparse, json, os, time\n"
        "def step():\n    while time.process_time() < 1: sum(range(10000))\n"
        "def epoch():\n    step()\n"
        "while time.process_time() < 0.3: pass\n"
        "if os.fork() == 0: epoch(); print(os.getpid())\n"
        "else: os.wait()\n"
    )
    jobwatt.options = {}  # an ordinary user may have no way into the checkout
    pid = jobwatt("run", "--profile", "--", python, "train.py").stdout.strip()
    report = jobwatt.report()
    assert (busiest(report)["name"], busiest(report)["library"]) == ("step", "train.py")
    assert by_name(report["functions"])["epoch"]["inclusive"]["cpu_s"] > 0.7
    wait_until(lambda: not Path(f"/tmp/perf-{pid}.map").exists())


def test_a_stripped_library_shows_with_its_nearest_named_caller(jobwatt):
    inside = f"""#include <time.h>
        __attribute__((noinline)) static void hidden(void) {{ {LOOP} }}
        int entry(void) {{ hidden(); return 0; }}"""
    library = compile_program(jobwatt.folder, "libbare.so.c", inside, flags=["-shared", "-s"])
    source = "int entry(void); int main(void) { return entry(); }"
    report = profile(jobwatt, compile_program(jobwatt.folder, "app.c", source, flags=[library]))
    assert busiest(report)["name"] == "libbare.so (called from entry)"
    assert by_name(report["functions"])["entry"]["inclusive"]["cpu_s"] > 0.4


def test_the_job_gets_no_signal_and_no_library_and_its_stack_is_not_stored(jobwatt):
    source = f"""#include <poll.h>
        #include <stdlib.h>
        #include <time.h>
        int main(void) {{
          volatile char key[4000];
          for (int i = 0; i < 4000; ++i) key[i] = "stack-secret"[i % 12];
          {LOOP}
          for (int i = 0; i < 300; ++i) if (poll(0, 0, 1) != 0) return 1;
          return getenv("LD_PRELOAD") != 0;
        }}"""
    assert busiest(profile(jobwatt, compile_program(jobwatt.folder, "app.c", source)))
    (recording,) = jobwatt.recordings()
    assert b"stack-secret" not in recording.read_bytes()
    assert recording.stat().st_size < 30_000  # two copies of a stack are more


def test_a_killed_run_keeps_its_profile(jobwatt):
    jobwatt.start("run", "--profile", "--", compile_program(jobwatt.folder, "turns.c"), "100")
    jobwatt.await_recording()
    wait_until(lambda: {"hot", "cool"} <= set(by_name(jobwatt.report()["functions"])), pause=0.2)
    jobwatt.kill_everything()
    report = jobwatt.report()
    assert by_name(report["functions"])["take_turns"]["inclusive"]["cpu_s"] > 0
    assert_adds_up(report)


def test_a_profiler_that_dies_costs_only_the_rest_of_the_profile(jobwatt):
    job = jobwatt.start("run", "--profile", "--", compile_program(jobwatt.folder, "turns.c"), "5")
    jobwatt.await_recording()
    (profiler,) = wait_until(lambda: jobwatt.processes("jw-profile"))
    os.kill(profiler, 9)
    assert job.wait() == 0
    report = jobwatt.report()
    assert "profile-incomplete" in codes(report)
    assert by_name(report["programs"])["turns"]["cpu_s"] > 0.9 * report["cpu_s"]
    assert_adds_up(report)


def test_where_perf_is_refused_the_job_runs_and_one_message_says_what_to_ask_for(jobwatt):
    refuse = compile_program(jobwatt.folder, "without_perf.c")
    command = [
        refuse,
        "jobwatt",
        "run",
        "--profile",
        "--",
        "sh",
        "-c",
        "echo ran$PYTHONPERFSUPPORT; exit 3",
    ]
    done = subprocess.run(
        command, cwd=jobwatt.folder, env=jobwatt.env, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (3, "ran\n")
    assert done.stderr.count("there is no profile") == 1
    assert "ask an administrator" in " ".join(done.stderr.split())


def test_gpu_energy_is_not_charged_to_functions(jobwatt, simulator, sysfs):
    gpus = jobwatt.folder / "gpus"
    simulator.package(sysfs, 100)
    simulator.nvidia(gpus, 0, 400)
    jobwatt.env.update(nvml_environment(gpus), CUDA_VISIBLE_DEVICES="0")
    jobwatt.options = {}
    report = profile(jobwatt, compile_program(jobwatt.folder, "turns.c"), "2")
    gpu = joules(by_name(report["functions"])["(gpu)"]["own"])
    assert gpu == pytest.approx(0.8 * joules(report), rel=0.05)
    assert joules(by_name(report["programs"])["(gpu)"]) == gpu


def test_openmp_threads_that_wait_busily_are_spin(jobwatt):
    source = f"""#include <omp.h>
        #include <time.h>
        int main(void) {{
          #pragma omp parallel num_threads(2)
          if (omp_get_thread_num() == 0) {{ {LOOP.replace("0.6", "2")} }}
        }}"""
    program = compile_program(jobwatt.folder, "app.c", source, flags=["-fopenmp"])
    report = profile(jobwatt, "env", "GOMP_SPINCOUNT=infinite", "OMP_WAIT_POLICY=active", program)
    assert part_of_cpu(report, "spin") == pytest.approx(0.5, abs=0.25)
    assert part_of_cpu(report, "spin") + part_of_cpu(report, "compute") > 0.9


def test_time_in_the_kernel_is_recovered(jobwatt):
    report = profile(
        jobwatt, shutil.which("dd"), "if=/dev/urandom", "of=/dev/null", "bs=4M", "count=150"
    )
    assert part_of_cpu(report, "kernel") > 0.8
    total = sum(row["cpu_s"] for row in report["activities"])
    assert total == pytest.approx(report["cpu_s"], rel=0.1, abs=0.05)
