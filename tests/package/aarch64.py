"""Cross-compiles for 64-bit Arm, and runs the result on an Arm kernel that qemu emulates.

A whole machine is emulated because qemu's user mode lacks perf events and the reaping of orphans.
"""

import json
import os
import re
import shlex
import subprocess

import pytest
from harness.hardware import write
from harness.marks import calls, regions, totals
from harness.tool import ROOT

pytestmark = pytest.mark.timeout(7200)
BUILD = ROOT / "build/aarch64"
SYSROOT = BUILD / "sysroot"
GUEST_PACKAGES = "bash busybox coreutils dash linux-image-cloud-arm64 procps tzdata"
DEV_PACKAGES = "libc6-dev libgmock-dev librapidcheck-dev libstdc++-12-dev"

# Two functions with no frame pointer, so that only the unwind tables lead to their caller.
PROFILED_JOB = """
#define WORK(name) __attribute__((noipa)) void name(void) { for (volatile int i = 1e8; --i;); }
WORK(first) WORK(second)
__attribute__((noipa)) int solve(void) { first(); second(); return 0; }
int main(void) { return solve() + solve(); }
"""


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, cwd=ROOT, **options)


def make_sysroot():
    script = 'source tools/requirements.sh; echo "${build_packages[@]}"'
    needed = run("bash", "-c", script, capture_output=True, text=True).stdout.split()
    libraries = " ".join(name for name in needed if name.endswith("-dev"))
    draft = BUILD / "sysroot.draft"
    run("rm", "-rf", draft)
    BUILD.mkdir(parents=True, exist_ok=True)
    packages = f"--include={libraries} {DEV_PACKAGES} {GUEST_PACKAGES}"
    run("mmdebstrap", "--variant=extract", "--architectures=arm64", packages, "bookworm", draft)
    for link in list(draft.rglob("*")):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(draft / target.relative_to("/"), link.parent))
    # Its package's script would make this link, and no script was run.
    (draft / "usr/lib/aarch64-linux-gnu/pkgconfig/hdf5.pc").symlink_to("hdf5-serial.pc")
    draft.rename(SYSROOT)


@pytest.fixture(scope="module")
def build():
    if not SYSROOT.exists():
        make_sysroot()
    toolchain = ["--toolchain", ROOT / "cmake/aarch64.cmake", f"-DJOBWATT_SYSROOT={SYSROOT}"]
    # Without optimisation, since compiling takes far longer than the tests.
    run("cmake", "--preset", "check", "-B", BUILD, *toolchain, "-DCMAKE_CXX_FLAGS_RELEASE=-O0")
    run("cmake", "--build", BUILD, "-j", os.cpu_count(), "--target", "programs", "unit_tests")


def cpio(folder, find_arguments):
    """The kernel unpacks a sequence of these archives as its root."""
    script = f"find {find_arguments} | cpio --quiet --create --format=newc"
    return subprocess.check_output(script, shell=True, cwd=folder)


def boot(folder, script):
    """Runs the script in `folder`, and returns the console's text. The build keeps its path."""
    init = f"""#!/bin/bash
        export PATH={BUILD}/bin:/usr/bin:/bin:/busybox HOME=/tmp
        /bin/busybox mkdir /busybox && /bin/busybox --install -s /busybox
        mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
        ln -s /proc/self/fd /dev/fd; mkdir /dev/shm; chmod 1777 /tmp; ip link set lo up
        echo root:x:0:0::/tmp:/bin/sh >/etc/passwd
        cd {folder}
        {script}
        poweroff -f"""
    write(folder / "init", init).chmod(0o755)
    ours = [folder, ROOT / "tests/fuzz/inputs", ROOT / "tests/fixtures"]
    ours += [BUILD / part for part in ("bin", "lib", "libexec", "stand_ins")]
    parents = sorted({parent for path in ours for parent in path.parents})
    unneeded = " -o ".join(
        f"-name '{name}'" for name in ("*.a", "boot", "doc", "include", "modules")
    )
    with open(BUILD / "initramfs", "wb") as initramfs:
        initramfs.write(cpio(SYSROOT, f". '(' {unneeded} ')' -prune -o -print"))
        initramfs.write(cpio("/", shlex.join(map(str, parents)) + " -maxdepth 0"))
        initramfs.write(cpio("/", shlex.join(map(str, ours))))
    (kernel,) = SYSROOT.glob("boot/vmlinuz-*")
    machine = "-machine virt -cpu neoverse-n1 -smp 2 -m 6G -nographic -no-reboot -nic none"
    files = ["-kernel", kernel, "-initrd", initramfs.name]
    start = f"rdinit={folder}/init panic=-1 loglevel=1"
    log = BUILD / "console.log"  # to watch, since this takes minutes
    with log.open("w") as console:
        streams = {"stdin": subprocess.DEVNULL, "stdout": console}
        run("qemu-system-aarch64", *machine.split(), *files, "-append", start, **streams)
    return log.read_text()


def test_the_unit_tests(build, tmp_path):
    listing = run("ctest", "--test-dir", BUILD, "--show-only=json-v1", capture_output=True).stdout
    commands = {test["name"]: shlex.join(test["command"]) for test in json.loads(listing)["tests"]}
    lines = [f"{command} && echo passed: {name}" for name, command in commands.items()]
    console = boot(tmp_path, "\n".join(["export RC_PARAMS='seed=1 max_success=5'", *lines]))
    assert {"analysis", "profiler", "shm"} <= set(commands)
    assert re.findall(r"passed: (\w+)", console) == list(commands), console


def test_a_marked_job_and_a_profile(build, tmp_path):
    compiler = ["aarch64-linux-gnu-gcc", f"--sysroot={SYSROOT}", "-O2", "-fomit-frame-pointer"]
    library = ["-Iinclude", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ljobwatt"]
    run(*compiler, "examples/markers/stencil.c", *library, "-o", tmp_path / "stencil")
    run(*compiler, write(tmp_path / "solver.c", PROFILED_JOB), "-o", tmp_path / "solver")
    # The emulated profiler can be seconds behind, and the end of a run does not wait that long.
    script = """jobwatt run -- ./stencil; echo '<<<'; jobwatt report --format json; echo '>>>'
        jobwatt run --profile -- sh -c './solver; sleep 20'
        jobwatt export --to folded; cat *.folded"""
    console = boot(tmp_path, script)

    assert "stencil finished" in console
    report = json.loads(console.partition("<<<")[2].partition(">>>")[0])
    assert calls(report) == {"solve": 1, "step": 2000}
    assert totals(report)["heat:sweep:flops"] == 2000 * 3 * 99998
    solve = regions(report)["solve"]
    assert 0.5 * report["duration_s"] < solve["inclusive"]["duration_s"] < report["duration_s"]
    assert report["energy"]["basis"] == "estimated"
    assert "main;solve;first " in console
    assert "main;solve;second " in console
