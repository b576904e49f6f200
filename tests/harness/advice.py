"""What the rules of advice find in a run of any length."""

import subprocess

from harness.tool import BUILD, ROOT

ADVICE_CODES = set((ROOT / "tests/promises/pinned/advice-codes.txt").read_text().split())


def findings(folder):
    """For each code with 5% of the share or more at stake: that part, and the message."""
    output = subprocess.check_output([BUILD / "bin/print_findings", folder], text=True)
    rows = [line.split(" ", 2) for line in output.splitlines()]
    assert {code for code, _, _ in rows} <= ADVICE_CODES
    return {code: (float(part), text) for code, part, text in rows if float(part) >= 0.05}
