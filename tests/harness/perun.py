"""The real perun, and its files as h5py reads them."""

import json
import os
import subprocess
import sys

import h5py
import pytest


def real_perun(folder, *arguments):
    """JOBWATT_TEST_PERUN may name the folder of another release, from "pip install --target"."""
    env = {"HOME": str(folder), "PYTHONPATH": os.environ.get("JOBWATT_TEST_PERUN", "")}
    command = [sys.executable, "-m", "perun", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def nearly(entries, rel=1e-4):
    """Equals a dictionary whose numbers are about these, and whose other values are these."""
    return {
        key: pytest.approx(value, rel=rel, abs=rel) if isinstance(value, float) else value
        for key, value in entries.items()
    }


def without_range(energy):
    """perun's files have no place for it."""
    return {**energy, "low_joules": None, "high_joules": None}


def table_rows(text):
    """Of all tables in a text, each row by its headings."""
    rows = []
    for block in text.split("\n\n"):
        lines = [line for line in block.splitlines() if line.startswith("|") and "--" not in line]
        cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
        rows += [dict(zip(cells[0], row)) for row in cells[1:]]
    return rows


class Tree:
    """A node of an HDF5 file; `tree["a", "b"]` is a node two levels below."""

    def __init__(self, group):
        self.metadata = dict(group.attrs)
        self.metrics = {m.attrs["type"]: dict(m.attrs) for m in group.get("metrics", {}).values()}
        self.nodes = {name: Tree(child) for name, child in group.get("nodes", {}).items()}
        self.raw = {name: data[:] for name, data in group.get("raw_data", {}).items()}
        self.regions = {each.attrs["id"]: Tree(each) for each in group.get("regions", {}).values()}
        self.calls = dict(group["N_RUNS"].attrs) if "N_RUNS" in group else None

    def __getitem__(self, path):
        first, *rest = path if isinstance(path, tuple) else (path,)
        return self.nodes[first][tuple(rest)] if rest else self.nodes[first]

    @property
    def only(self):
        (node,) = self.nodes.values()
        return node

    @property
    def sensors(self):
        return {name: each for group in self.nodes.values() for name, each in group.nodes.items()}

    def value(self, metric):
        return float(self.metrics[metric].get("value", self.metrics[metric].get("mean")))


def read_app(path):
    with h5py.File(path) as file:
        (top,) = file.values()
        return Tree(top)


def edit_json(path, change):
    """Calls `change` with each node of a perun JSON file, and saves it."""

    def visit(node):
        change(node)
        for child in node["nodes"][0].values():
            visit(child)

    tree = json.loads(path.read_text())
    visit(tree)
    path.write_text(json.dumps(tree))
