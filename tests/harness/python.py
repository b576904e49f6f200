"""Starts Python programs that use the built module."""

import subprocess
import sys
import textwrap


def script(jobwatt, code, *prefix, **options):
    return subprocess.Popen(
        [*prefix, sys.executable, "-c", "import jobwatt, os, sys, time\n" + textwrap.dedent(code)],
        cwd=jobwatt.folder,
        env=jobwatt.env,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
    )
