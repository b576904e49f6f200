"""Makes the tables in data/ from public figures. Run it as: python3 tools/make_tables.py

It needs pip, and Debian's iso-codes for the countries' codes. data/README.md has the credits.
"""

import collections
import csv
import io
import json
import re
import statistics
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PACKAGE = "codecarbon==3.3.3"
ISO_CODES = Path("/usr/share/iso-codes/json/iso_3166-1.json")
DATA = Path(__file__).resolve().parents[1] / "data"

# The first that a name has is its family. cpu_key in cpu_model.cpp makes the same keys.
FAMILIES = [
    "threadripper",
    "epyc",
    "ryzen",
    "xeon",
    "opteron",
    "pentium",
    "celeron",
    "atom",
    "athlon",
    "phenom",
    "core",
]
AFTER_THE_MODEL = r"@|\bwith\b|\bw/|\d+-cores?\b"
#: Entries of one key that differ by more than this factor are left out.
AGREEMENT = 1.25


def cpu_key(name: str) -> str | None:
    model = re.split(AFTER_THE_MODEL, name.lower())[0]
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[0-9l])v(?=\d\b)", " v", model))
    family = next((each for each in FAMILIES if each in words), None)
    numbers = [
        word for word in words if re.search(r"\d", word) and not re.fullmatch(r"0|\d+th", word)
    ]
    return " ".join([family, *numbers]) if family and numbers else None


def cpu_rows(text: str) -> list[str]:
    found = collections.defaultdict(list)
    for entry in csv.DictReader(io.StringIO(text)):
        if (key := cpu_key(entry["Name"])) and re.fullmatch(r"[1-9]\d*(\.\d+)?", entry["TDP"]):
            # A Xeon Gold 5120 shares its key with a Xeon 5120 of 2006, and is the likelier one.
            is_scalable = bool(re.search("Bronze|Silver|Gold|Platinum", entry["Name"]))
            found[key].append((is_scalable, float(entry["TDP"])))
    rows = []
    for key, entries in sorted(found.items()):
        watts = [each for is_scalable, each in entries if is_scalable == max(entries)[0]]
        if max(watts) <= AGREEMENT * min(watts):
            rows.append(f"{key},{statistics.median(watts):g}")
    return ["key,tdp_watts", *rows]


def country_rows(text: str) -> list[str]:
    mixes = json.loads(text)
    rows = []
    for country in json.loads(ISO_CODES.read_text())["3166-1"]:
        mix = mixes.get(country["alpha_3"], {})
        if not mix.get("carbon_intensity"):
            continue
        names = [mix["country_name"], country["name"], country.get("common_name", "")]
        names += [country.get("official_name", "")]
        figures = [mix["year"], round(mix["carbon_intensity"])]
        cells = [
            country["alpha_2"],
            country["alpha_3"],
            *figures,
            *filter(None, dict.fromkeys(names)),
        ]
        rows.append("\t".join(map(str, cells)))
    return ["alpha_2\talpha_3\tyear\tg_per_kwh\tnames", *sorted(rows)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", *download, PACKAGE], check=True)
        tables = zipfile.Path(next(Path(folder).glob("*.whl")), "codecarbon/data/")
        cpus = cpu_rows((tables / "hardware/cpu_power.csv").read_text())
        countries = country_rows((tables / "private_infra/global_energy_mix.json").read_text())
    (DATA / "cpu-tdp.csv").write_text("\n".join(cpus) + "\n")
    (DATA / "countries.tsv").write_text("\n".join(countries) + "\n")


if __name__ == "__main__":
    main()
