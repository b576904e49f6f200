"""Reads a Paraver trace strictly, and writes small ones as Extrae and COMPSs do."""

import re
from collections import defaultdict

TASK = 8000000
RAW_CLOCK = 40000050
HEADER = re.compile(r"#Paraver \([^)]*\):(\d+)(_ns|_ms)?:(\d+)\(([\d,]+)\):(\d+):(.*\)),(\d+)")


class Trace:
    def __init__(self, path):
        header, *self.lines = path.read_text().splitlines()
        end, unit, nodes, cpus, applications, tasks, communicators = HEADER.fullmatch(
            header
        ).groups()
        self.end = int(end)
        self.second = {"_ns": 1e9, None: 1e6, "_ms": 1e3}[unit]
        self.names = read_rows(path.with_suffix(".row"))
        self.types, self.precisions, self.values = read_labels(path.with_suffix(".pcf"))
        assert len(self.names["NODE"]) == int(nodes) == len(cpus.split(","))
        assert all(line[0] in "ci" for line in self.lines[: int(communicators)])

        self.nodes = {}
        for application, listed in enumerate(re.findall(r"\((.*?)\)", tasks), 1):
            for task, described in enumerate(listed.split(","), 1):
                threads, node = map(int, described.split(":"))
                for thread in range(1, threads + 1):
                    self.nodes[application, task, thread] = self.names["NODE"][node - 1]
        assert application == int(applications) == len(self.names["APPL"])
        assert len(self.nodes) == len(self.names["THREAD"])
        self.threads = dict(zip(self.nodes, self.names["THREAD"]))

        self.events = defaultdict(lambda: defaultdict(list))
        latest = 0
        for line in self.lines[int(communicators) :]:
            if line.startswith("#"):
                continue
            kind, _, *thread, time = map(int, line.split(":")[:6])
            assert latest <= time <= self.end, line
            latest = time
            rest = [int(field) for field in line.split(":")[6:]]
            for number, value in zip(rest[::2], rest[1::2]) if kind == 2 else ():
                self.events[number][tuple(thread)].append((time / self.second, value))

    def of(self, label):
        """The times and values of an event, by the name of their thread."""
        return {self.threads[key]: seen for key, seen in self.events[self.types[label]].items()}

    def steps(self, label):
        """Begin, end and value, as "Next Evt Val" and EAR's scale or the precision give them."""
        is_ears = self.types[label] % 100000 < 200
        divisor = 10 ** (6 if is_ears else self.precisions.get(label, 0))
        return {
            thread: [(a, b, value / divisor) for (a, _), (b, value) in zip([(0, 0), *seen], seen)]
            for thread, seen in self.of(label).items()
        }

    def integrals(self, label):
        return {
            thread: sum((end - begin) * value for begin, end, value in steps)
            for thread, steps in self.steps(label).items()
        }


def read_rows(path):
    levels = {}
    lines = iter(path.read_text().splitlines())
    for line in filter(None, lines):
        level, size = re.fullmatch(r"LEVEL (\w+) SIZE (\d+)", line).groups()
        levels[level] = [next(lines) for _ in range(int(size))]
    return levels


def read_labels(path):
    types, precisions, values = {}, {}, {}
    for section in path.read_text().split("\nEVENT_TYPE\n")[1:]:
        listed, _, named = section.split("\n\n")[0].partition("VALUES\n")
        for number, label in re.findall(r"^\d+\s+(\d+)\s+(.*)$", listed, re.M):
            types[label] = int(number)
            values[label] = {int(n): name for n, name in re.findall(r"^(\d+)\s+(.*)$", named, re.M)}
            if precision := re.search(r"^PRECISION (\d+)$", listed, re.M):
                precisions[label] = int(precision[1])
    return types, precisions, values


def write_trace(path, hosts, records, end, *, unit="_ns", tasks=("hot", "cold")):
    """One application, with a task of two threads on each host."""
    path.parent.mkdir(parents=True, exist_ok=True)
    count = len(hosts)
    placed = ",".join(f"2:{node}" for node in range(1, count + 1))
    cpus = ",".join("2" * count)
    header = f"#Paraver (31/01/2026 at 09:00):{end}{unit}:{count}({cpus}):1:{count}({placed}),0"
    path.write_text("\n".join([header, *records, ""]))
    path.with_suffix(".row").write_text("\n".join([f"LEVEL NODE SIZE {count}", *hosts, ""]))
    names = "".join(f"{number}    {name}\n" for number, name in enumerate(("End", *tasks)))
    path.with_suffix(".pcf").write_text(f"\nEVENT_TYPE\n0    {TASK}    Task\nVALUES\n{names}")
    return path


def event(node, time, number, value, thread=1):
    return f"2:0:1:{node}:{thread}:{time}:{number}:{value}"
