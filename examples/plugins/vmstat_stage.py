#!/usr/bin/env python3
"""Stages how far some counters of /proc/vmstat rose on this node; `arg` names them."""

import json
import sys
from pathlib import Path

from rur_plugins import rur_plugin_args

apid, inputfile, outputfile, timeout, pre, post, arg = rur_plugin_args(sys.argv[1:])
staged = Path(outputfile)

vmstat = dict(line.split() for line in Path("/proc/vmstat").read_text().splitlines())
counts = {name: int(vmstat[name]) for name in arg.split() or ["pgfault"]}
if not pre:
    before = json.loads(staged.read_text())
    counts = {name: count - before[name] for name, count in counts.items()}
staged.write_text(json.dumps(counts))
