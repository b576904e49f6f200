import os
import subprocess


def build_as_the_checks(folder):
    """The environment for a build in folder/*/build/*, with the flags of the preset "check".

    ccache then has most objects already.
    """
    return os.environ | {
        "CCACHE_BASEDIR": str(folder),
        "CMAKE_ARGS": "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DCMAKE_COMPILE_WARNING_AS_ERROR=ON",
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CXXFLAGS": "-DNDEBUG",
        "SKBUILD_BUILD_DIR": "build/wheel",
        "TMPDIR": str(folder),
    }


def build_offline(source, prefix, option):
    """With CMake, and with no network."""
    script = f"""cmake --preset release {option} -DCMAKE_INSTALL_PREFIX={prefix} $CMAKE_ARGS
        cmake --build build/release --target install"""
    command = ["unshare", "--map-root-user", "--net", "sh", "-ec", script]
    subprocess.run(command, check=True, cwd=source, env=build_as_the_checks(source.parent))


def check_installation(jobwatt, prefix):
    """Measures a command and draws its page, with nothing but this installation on the PATH."""
    script = "jobwatt run --name installed -- sleep 0.2 && jobwatt report --format html"
    result = jobwatt.shell(script, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert result.returncode == 0, result.stderr
    assert "installed finished" in result.stderr
    assert result.stdout.lower().startswith("<!doctype html>")
    assert "installed finished" in result.stdout
    assert "uPlot" in result.stdout


def check_module(jobwatt, python):
    """jobwatt is not on the PATH, so the module must find its own command."""
    code = "import jobwatt\nwith jobwatt.measure(): pass\nprint(jobwatt.load().summary['state'])"
    measured = jobwatt.shell(f'{python} -c "{code}"', env={"PATH": "/usr/bin:/bin"})
    assert measured.stdout == "finished\n", measured.stderr
