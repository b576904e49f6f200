"""Two workers on each rank, each counting 1,000 a second and rank, until there is a file "stop"."""

import os
import threading
import time
from pathlib import Path

import jobwatt

RANK = int(os.environ["OMPI_COMM_WORLD_RANK"])
work = jobwatt.Counter("job:task:work")


def serve(core):
    worker = jobwatt.Worker(core)
    while not Path("stop").exists():
        worker.poll()
        began = time.monotonic()
        with jobwatt.region("task"):
            time.sleep(0.05)
        work.add(1000 * (RANK + 1) * (time.monotonic() - began))


threads = [threading.Thread(target=serve, args=(core,), daemon=True) for core in range(2)]
for thread in threads:
    thread.start()
while not Path("stop").exists():
    if Path("late").exists():
        jobwatt.Counter("job:<i>late</i>:a&b=c").set(int(Path("late").read_text() or 0))
    time.sleep(0.05)
