"""A file that went through a spreadsheet gives the clean one's result, or says where it cannot."""

import re

import pytest
from harness.ear import apps, imported
from harness.tool import codes

ROWS = [
    {"host": "n1", "name": "Müller, 2", "seconds": 1200.5, "watts": 250.25},
    {"host": "n2", "name": "Müller, 2", "seconds": 1200.0, "watts": 1300.125},
]
CLEAN = apps(*ROWS)
HEADER, FIRST, SECOND = CLEAN.splitlines()
FIRST_JOULES = 1200.5 * 250.25
JOULES = FIRST_JOULES + 1200 * 1300.125


def each_cell(change, separator=";"):
    lines = (separator.join(map(change, line.split(";"))) for line in CLEAN.splitlines())
    return "\n".join(lines) + "\n"


def each_number(spell):
    return each_cell(lambda cell: spell(float(cell)) if re.fullmatch(r"[\d.]+", cell) else cell)


def german(text):
    return text.translate(str.maketrans(".,", ",."))


SAME = {
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
    "commas and quotes": each_cell(lambda cell: f'"{cell}"', ","),
    "quoted decimal commas": each_cell(lambda cell: f'"{cell.replace(".", ",")}"', ","),
    "blanks": each_cell(lambda cell: f" {cell} "),
    "decimal commas": CLEAN.replace(".", ","),
    "thousands": each_number(lambda value: f"{value:,.3f}"),
    "german thousands": each_number(lambda value: german(f"{value:,.3f}")),
    "french thousands": each_number(lambda value: german(f"{value:,.3f}").replace(".", "\u202f")),
    "exponents": each_number(lambda value: f"{value:.12E}"),
    "letter case": CLEAN.replace(HEADER, HEADER.lower().replace("_", " ")),
    "titles": f"sep=;\nEnergy of job 7;;\nExported;2025\n\n{CLEAN}",
    "empty rows": f"{HEADER};;\n\n{FIRST};;\n;;;;\n  \n{SECOND};;\n;;;\n",
    "repeated header": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
    "two generations": apps(ROWS[0]) + apps(ROWS[1], generation="6"),
    "other order": "".join(";".join(line.split(";")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "no last line end": CLEAN.rstrip(),
    "rows without gpus": CLEAN.replace(";0" * 8 + "\n", "\n"),
}


@pytest.mark.parametrize("change", SAME)
def test_the_same_result(jobwatt, change):
    report = imported(jobwatt, SAME[change])
    assert (report["name"], report["id"]) == ("Müller, 2", "ear-7")
    assert (report["energy"]["joules"], codes(report)) == (pytest.approx(JOULES), set())


REMARKED = {
    "cut in the power": (CLEAN[: CLEAN.index("00.125")], FIRST_JOULES, "3: the last line is cut"),
    "cut after it": (CLEAN[:-8], JOULES, "3: the last line is cut short in GPU1_POWER_W, and is u"),
    "cut in the name": (CLEAN[: CLEAN.index("n2") + 1], FIRST_JOULES, "3: this line has no fig"),
    "sums": (CLEAN + SECOND.replace("n2", "Total") + "\n", JOULES, "4: this line sums up"),
    "units": (f"{HEADER}\n;;s;W\n{FIRST}\n{SECOND}\n", JOULES, "2: this line has no figures"),
    "empty power": (CLEAN.replace("1300.125000", ""), FIRST_JOULES, "3: DC_NODE_POWER_W has no"),
}


@pytest.mark.parametrize("change", REMARKED)
def test_what_is_left_out_is_named(jobwatt, change):
    text, joules, message = REMARKED[change]
    (jobwatt.folder / "a.csv").write_text(text)
    assert f"a.csv:{message}" in jobwatt("import", "a.csv").stderr
    report = jobwatt.report()
    assert report["energy"]["joules"] == pytest.approx(joules)
    assert any(f"a.csv:{message}" in warning["message"] for warning in report["warnings"])


def test_the_run_remembers_a_file_whose_only_row_was_cut(jobwatt):
    report = imported(jobwatt, apps(ROWS[0]), apps(ROWS[1]).partition("1200")[0])
    assert (len(report["nodes"]), codes(report)) == (1, {"input-cut"})


REFUSED = {
    "thousands or decimals": (
        "NODENAME;JOBID;STEPID;TIME_SEC;DC_NODE_POWER_W\nn1;7;0;1,200;300\n",
        '2: TIME_SEC is "1,200", which may be 1200 or 1.200',
    ),
    "points lost": (CLEAN.replace("250.250000", "250.250.000"), "2: DC_NODE_POWER_W is "),
    "rounded time": (CLEAN.replace("1750000000", "1,75E+09"), "2: START_TIME is "),
    "milliseconds": (CLEAN.replace("1750000000", "1750000000000"), "2: START_TIME is "),
    "units": (CLEAN.replace("1300.125000", "1.3 kW"), '3: DC_NODE_POWER_W is "1.3 kW", which is'),
    "negative": (CLEAN.replace("250.25", "-250.25"), "2: DC_NODE_POWER_W is "),
    "separator in a name": (CLEAN.replace(", 2", "; 2"), "2: the row has 37 values under 36"),
    "a cell lost": (CLEAN.replace(";monitoring", "", 1), "2: the row has 35 values under 36"),
    "sorted header": (f"{FIRST}\n{HEADER}\n{SECOND}\n", "1: these figures stand above the header"),
    "no steps": (CLEAN.replace("STEPID", "X"), "1: the header has no STEPID"),
    "two powers": (CLEAN.replace("TPI", "DC_NODE_POWER_W"), "1: the header has DC_NODE_POWER_W"),
    "no job": (CLEAN.replace("n2;7", "n2;"), '3: JOBID is ""'),
    "windows-1252": (CLEAN.encode("cp1252"), "2: this line is neither UTF-8 nor UTF-16"),
}


@pytest.mark.parametrize("change", REFUSED)
def test_what_is_in_doubt_is_refused(jobwatt, change):
    text, message = REFUSED[change]
    (jobwatt.folder / "good.csv").write_text(apps({**ROWS[0], "job": 8}))
    (jobwatt.folder / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert f"a.csv:{message}" in jobwatt("import", "good.csv", "a.csv", status=1).stderr
    assert not jobwatt.runs.exists()
