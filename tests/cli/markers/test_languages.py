"""Each language's example, built against the installed library."""

import subprocess
import sys

import pytest
from harness.marks import calls, counters, regions, totals, warning
from harness.tool import BUILD, ROOT, codes

EXAMPLES = ROOT / "examples/markers"
FLAGS = "-Wall -Wextra -Werror -pedantic $(pkg-config --cflags --libs jobwatt)"
OPTIMISE = "-DCMAKE_BUILD_TYPE=Release"
PYTHON = {"PYTHONPATH": str(BUILD / "python")}


def test_c(jobwatt, build):
    program = build("stencil", f"cc -std=c99 -O2 {EXAMPLES}/stencil.c {FLAGS}")
    alone = subprocess.run([program], capture_output=True, text=True, check=True)
    assert jobwatt("run", program).stdout == alone.stdout
    report = jobwatt.report()
    assert calls(report) == {"solve": 1, "step": 2000}
    solve, step = regions(report)["solve"], regions(report)["step"]
    assert solve["inclusive"]["duration_s"] == pytest.approx(
        solve["own"]["duration_s"] + step["own"]["duration_s"]
    )
    assert totals(report) == {"heat:sweep:flops": 3 * 99998 * 2000, "heat:sweep:peak": None}
    peak = counters(report)["heat:sweep:peak"]
    assert alone.stdout == f"peak {peak['last']:.3f}\n"
    assert peak["last"] < peak["mean"] < peak["max"] == 100


def test_cpp(jobwatt, build):
    program = build("tasks", f"c++ -std=c++17 -O1 -pthread {EXAMPLES}/tasks.cpp {FLAGS}")
    report = jobwatt.measure(program)
    assert calls(report) == {"sort": 2000, "shuffle": 10000}
    assert totals(report) == {"tasks:sort:keys": 4000000}


def test_fortran(jobwatt, build):
    module = "$(pkg-config --variable=fortran_module jobwatt)"
    program = build("pi", f"gfortran -std=f2008 -O2 {module} {EXAMPLES}/integrate.f90 {FLAGS}")
    report = jobwatt.measure(program)
    assert calls(report) == {"strip": 100}
    assert totals(report)["pi:strip:evaluations"] == 50000000
    assert counters(report)["pi:strip:evaluations"]["type"] == "int32"
    assert counters(report)["pi:strip:area"]["last"] == pytest.approx(3.14159265)


def test_cmake_finds_the_package(jobwatt, prefix):
    for arguments in (
        ["-S", EXAMPLES, "-B", ".", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", OPTIMISE],
        ["--build", "."],
    ):
        subprocess.run(["cmake", *arguments], cwd=jobwatt.folder, check=True)
    report = jobwatt.measure("sh", "-c", "./stencil && ./tasks && ./integrate")
    assert set(calls(report)) == {"solve", "step", "sort", "shuffle", "strip"}


def test_the_library_needs_only_libc_and_exports_only_its_api(prefix):
    library = next(prefix.rglob("libjobwatt.so"))

    def words(*command):
        return subprocess.check_output([*command, library], text=True).split()

    needed = [word for word in words("readelf", "--dynamic") if word.startswith("[lib")]
    # Before glibc 2.34, threads were in a library of their own.
    assert set(needed) - {"[libpthread.so.0]"} == {"[libc.so.6]", "[libjobwatt.so.0]"}
    exported = words("nm", "--dynamic", "--defined-only", "--format=just-symbols")
    assert {name.partition("_")[0].lower() for name in exported} == {"jobwatt"}
    imported = {name.partition("@")[0] for name in words("nm", "--dynamic", "--undefined-only")}
    assert not imported & {"pthread_create", "sigaction", "signal", "pthread_mutex_lock"}


def test_python(jobwatt):
    output = jobwatt("run", sys.executable, EXAMPLES / "words.py", env=PYTHON).stdout
    report = jobwatt.report()
    assert calls(report) == {"corpus": 1, "invent": 50, "count": 50}
    assert output == f"{totals(report)['words:count:tokens']} tokens\n"


def test_python_with_sync_exceptions_threads_and_processes(jobwatt):
    (jobwatt.folder / "job.py").write_text("""
import contextlib, multiprocessing, threading, time
import jobwatt

waits = []

def wait_for_device():
    waits.append(time.sleep(0.2 if len(waits) == 1 else 0))

@jobwatt.region
def square(number):
    jobwatt.Counter("pool:square:big", "int64").add(2**60 + number)
    return number * number

@jobwatt.region(sync=wait_for_device)
def launch(): pass

class Model:
    @jobwatt.region
    def fail(self): raise KeyError

launch()
assert len(waits) == 2
with contextlib.suppress(KeyError), jobwatt.region("outer"):
    Model().fail()
thread = threading.Thread(target=square, args=(0,))
thread.start()
thread.join()
with jobwatt.region("pool"), multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(square, range(4)) == [0, 1, 4, 9]
""")
    report = jobwatt.measure(sys.executable, "job.py", env=PYTHON)
    assert calls(report) == {"launch": 1, "outer": 1, "Model.fail": 1, "square": 5, "pool": 1}
    assert regions(report)["launch"]["own"]["duration_s"] >= 0.2
    assert totals(report) == {"pool:square:big": 5 * 2**60 + 6}
    assert not any(code.startswith("marker") for code in codes(report))


def test_shell(jobwatt):
    assert calls(jobwatt.measure(EXAMPLES / "phases.sh")) == {"generate": 1, "compress": 1}
    assert jobwatt.shell(str(EXAMPLES / "phases.sh")).returncode == 0


def test_shell_regions_nest_and_those_of_background_jobs_do_not(jobwatt):
    script = """
        jobwatt mark begin outer; jobwatt mark begin inner
        (jobwatt mark begin aside; sleep 0.3; jobwatt mark end aside) &
        sleep 0.1; jobwatt mark end inner; jobwatt mark end outer; jobwatt mark end outer; wait"""
    report = jobwatt.measure("bash", "-c", script)
    found = regions(report)
    assert found["aside"]["own"]["duration_s"] >= 0.3
    assert found["inner"]["inclusive"]["duration_s"] == found["inner"]["own"]["duration_s"] >= 0.1
    assert found["outer"]["inclusive"]["duration_s"] > found["inner"]["own"]["duration_s"]
    assert warning(report, "marker-mismatched-end").endswith("(1 time)")


def test_a_region_outlives_its_shell_and_one_never_ended_is_reported(jobwatt):
    script = """
        bash -c 'jobwatt mark begin passed-on; true'; sleep 0.2; jobwatt mark end passed-on
        jobwatt mark begin -- -O3"""
    report = jobwatt.measure("bash", "-c", script)
    assert regions(report)["passed-on"]["own"]["duration_s"] >= 0.2
    assert '"-O3", was never ended' in warning(report, "marker-left-open")


def test_shells_with_one_pid_in_two_containers_are_two_threads(jobwatt):
    script = """for name in a b; do
        unshare --user --map-root-user --pid --fork --mount-proc bash -c "
            jobwatt mark begin $name; touch $name; until [ -e a -a -e b ]; do sleep 0.01; done
            sleep 0.1; jobwatt mark end $name; true" &
        done; wait"""
    report = jobwatt.measure("bash", "-c", script)
    assert calls(report) == {"a": 1, "b": 1}
    for region in report["regions"]:
        assert region["inclusive"]["duration_s"] == region["own"]["duration_s"] >= 0.1


@pytest.mark.parametrize("words", [[], ["begin"], ["start", "x"], ["end", ""], ["end", "a", "b"]])
def test_mark_refuses_wrong_usage(jobwatt, words):
    assert '"begin" or "end"' in jobwatt("mark", *words, status=2).stderr
