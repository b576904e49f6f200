#!/usr/bin/env python3
"""Adds up each counter over the nodes."""

import json
import sys
from pathlib import Path

from rur_plugins import PostCompute, rur_args

apid, inputfile, outputfile, timeout = rur_args(sys.argv[1:])
names = json.loads(Path(inputfile).read_text().splitlines()[0])

nodes = PostCompute()
nodes.process_file(inputfile)
Path(outputfile).write_text(f"{nodes.present_entries((name, 'sum') for name in names)}\n")
