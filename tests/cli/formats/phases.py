"""A job whose regions follow the clock, as the simulated power does, and which logs them."""

import json
import sys
import time
from pathlib import Path

import jobwatt

PHASE_S = 0.4

flops = jobwatt.Counter("demo:step:flops")
residual = jobwatt.Counter("demo:step:residual")
log = {"unix_ahead_ns": time.time_ns() - time.monotonic_ns(), "phases": []}
with jobwatt.region(sys.argv[2]):
    pass
for _ in range(8):
    phase = int(time.monotonic() / PHASE_S)
    name = "hot" if phase % 2 else "cold"
    with jobwatt.region(name):
        begin = time.monotonic_ns()
        time.sleep(max(0, (phase + 1) * PHASE_S - time.monotonic()))
        log["phases"].append((name, begin, time.monotonic_ns()))
    flops.add(2.5e14)
    residual.set(1.25e-7)
with jobwatt.region("outer"), jobwatt.region("inner"):
    pass
Path(sys.argv[1]).write_text(json.dumps(log))
