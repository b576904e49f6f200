"""gpu_load.py SECONDS PHASE_SECONDS PHASE...: takes turns among phases, each of them a region.

It prints the name, start and end of every turn, in seconds since 1970.
"""

import itertools
import random
import sys
import time
from collections.abc import Callable

import jobwatt
import torch  # type: ignore[import-not-found]

matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
source = torch.randint(0, 255, (1 << 30,), device="cuda", dtype=torch.uint8)
target = source.clone()
STEPS: dict[str, Callable[[], object]] = {
    "multiply": lambda: matrix @ matrix,
    "copy": lambda: target.copy_(source),
    "sleep": lambda: time.sleep(0.001),
}

STEPS["multiply"]()  # the first call loads cuBLAS
torch.cuda.synchronize()
lengths = random.Random(1)
stop = time.time() + float(sys.argv[1])
for phase in itertools.cycle(sys.argv[3:]):
    if (start := time.time()) >= stop:
        break
    end = start + float(sys.argv[2]) * lengths.uniform(0.5, 1.5)
    with jobwatt.region(phase):
        while time.time() < end:
            STEPS[phase]()
            torch.cuda.synchronize()
    print(phase, start, time.time())
