"""Long names that differ in the middle, 20 threads that count, and 3 that each set 0.02."""

import threading
import time

import jobwatt

work = jobwatt.Counter("model:training:samples_that_were_seen_by_the_optimiser_so_far")
loss = jobwatt.Counter("model:training:loss")
done = threading.Event()


def count(thread):
    if thread < 3:
        loss.set(0.02)
    while not done.wait(0.1):
        work.add(10)


for thread in range(20):
    threading.Thread(target=count, args=(thread,)).start()
for layer, seconds in {1: 0.3, 2: 1.2, 10: 0.7}.items():
    for part, weight in {"attention": 1, "feed_forward": 0.1}.items():
        with jobwatt.region(f"model.encoder.layers.{layer}.{part}"):
            time.sleep(seconds * weight)
done.set()
