"""Writes CSV files under the headers of each of EAR's generations, and reads them back."""

import csv
import re
import subprocess
import sys
from pathlib import Path

BATCH = 4294967291
T0 = 1_750_000_000


def numbered(names, numbers):
    return ";".join(names.format(n=n) for n in numbers)


SIG = (
    "AVG_CPUFREQ_KHZ;AVG_IMCFREQ_KHZ;DEF_FREQ_KHZ;{};CPI;TPI;MEM_GBS;IO_MBS;PERC_MPI;"
    "DC_NODE_POWER_W;DRAM_POWER_W;PCK_POWER_W;CYCLES;INSTRUCTIONS"
)
APP_SIG, LOOP_SIG = SIG.format("TIME_SEC"), SIG.format("ITER_TIME_SEC")
OLD_SIG = "DEF.FREQ;TIME;CPI;TPI;GBS;DC-NODE-POWER;DRAM-POWER;PCK-POWER;CYCLES;INSTRUCTIONS;GFLOPS"
MISS = "L1_MISSES;L2_MISSES;L3_MISSES"
GPU = numbered("GPU{n}_POWER_W;GPU{n}_FREQ_KHZ;GPU{n}_MEM_FREQ_KHZ;GPU{n}_UTIL_PERC", range(2))
OLD_WHO = "NODE_ID;JOB_ID;STEP_ID;USER_ID;GROUP_ID;APP_ID;USER_ACC;ENERGY_TAG;POLICY;POLICY_TH"
WHO = "USERID;GROUPID;JOBNAME;USER_ACC;ENERGY_TAG;POLICY;POLICY_TH"
NEW_WHO = (
    "JOBID;STEPID;APPID;USERID;GROUPID;ACCOUNTID;JOBNAME;ENERGY_TAG;JOB_START_TIME;JOB_END_TIME;"
    "JOB_EARL_START_TIME;JOB_EARL_END_TIME;POLICY;JOB_DEF_FREQ;EARL_ENABLED;NODENAME"
)
NODEMGR = "NODEMGR_DC_NODE_POWER_W;NODEMGR_DRAM_POWER_W;NODEMGR_PCK_POWER_W;NODEMGR_TIME_SEC"
SOCKETS = numbered("TEMP{n};CPU_POWER{n};DRAM_POWER{n}", range(4))
LOOP = "LOOPID;LOOP_NEST_LEVEL;LOOP_SIZE"

APPS = {
    "3": f"{OLD_WHO};AVG.FREQ;{OLD_SIG};{MISS}",
    "4.0": f"{OLD_WHO};AVG.CPUFREQ;{OLD_SIG};{MISS};GPU1_POWER;GPU1_FREQ",
    "4.1": f"NODENAME;JOBID;STEPID;{WHO};{APP_SIG};CPU-GFLOPS;{MISS};{GPU}",
    "5.0": f"NODENAME;JOBID;STEPID;APPID;{WHO};START_TIME;END_TIME;{APP_SIG};CPU-GFLOPS;{GPU}",
    "5.2": f"{NEW_WHO};{APP_SIG};CPU_GFLOPS;CPU_UTIL;{MISS};{GPU};{NODEMGR}",
    "6": f"{NEW_WHO};{APP_SIG};STALLS_MEMORY;CPU_GFLOPS;CPU_UTIL;{SOCKETS};{GPU};{NODEMGR}",
}
APPS["4.2"] = APPS["4.1"]
APPS["dcgm"] = f"DCGMI_EVENTS_COUNT;GPU0_sm_active;{APPS['5.0']}"
LOOPS = {
    "3": f"NODENAME;AVG.FREQ;{OLD_SIG};FIRST_EVENT;LEVEL;SIZE;ITERATIONS",
    "4.0": f"JID;STEPID;NODENAME;AVG.CPUFREQ;{OLD_SIG};GPOWER0;FIRST_EVENT;ITERATIONS;TIMESTAMP",
    "4.1": f"JOBID;STEPID;NODENAME;{LOOP_SIG};GFLOPS;GPU0_POWER;{LOOP};ITERATIONS;TIMESTAMP",
    "4.2": f"JOBID;STEPID;NODENAME;{LOOP_SIG};GFLOPS;{GPU};{LOOP};TIMESTAMP;ELAPSED",
    "5.0": f"JOBID;STEPID;APPID;NODENAME;{LOOP_SIG};GFLOPS;{GPU};{LOOP};TIMESTAMP;ELAPSED;DATE",
}
LOOPS["5.2"] = LOOPS["6"] = LOOPS["5.0"].replace("GFLOPS", "GFLOPS;CPU_UTIL")
LOOPS["dcgm"] = f"DCGMI_EVENTS_COUNT;GPU0_sm_active;{LOOPS['5.0']}"

MEANINGS = {
    "host": "NODENAME NODE_ID",
    "job": "JOBID JOB_ID JID",
    "step": "STEPID STEP_ID",
    "app": "APPID",
    "name": "JOBNAME APP_ID",
    "start": "START_TIME JOB_START_TIME JOB_EARL_START_TIME",
    "seconds": "TIME_SEC TIME",
    "watts": "DC_NODE_POWER_W DC-NODE-POWER",
    "package": "PCK_POWER_W PCK-POWER",
}
DEFAULTS = {
    **{"host": "n1", "job": 7, "step": 0, "app": 100, "name": "solver", "start": T0},
    **{"CPI": 0.5, "EARL_ENABLED": 1, "POLICY": "monitoring", "USERID": "user", "ENERGY_TAG": " "},
}


def daemon(**values):
    """A row that the node's daemon measured."""
    return {"app": 0, "CPI": 0.0, "EARL_ENABLED": 0, "POLICY": " ", **values}


def table(header, *rows):
    """Each row is a dict of MEANINGS or of column names; floats get EAR's six decimals."""
    lines = [header]
    for row in rows:
        cells = {
            name: f"{value:.6f}" if isinstance(value, float) else str(value)
            for key, value in {**DEFAULTS, **row}.items()
            for name in MEANINGS.get(key, key).split()
        }
        lines.append(";".join(cells.get(name, "0") for name in header.split(";")))
    return "\n".join(lines) + "\n"


def apps(*rows, generation="5.0"):
    return table(APPS[generation], *rows)


def loops(*rows, generation="5.0"):
    return table(LOOPS[generation], *rows)


def imported(jobwatt, *texts):
    """The report on the one run that these files make, which are named 0.csv, 1.csv..."""
    for number, text in enumerate(texts):
        data = text if isinstance(text, bytes) else text.encode()
        (jobwatt.folder / f"{number}.csv").write_bytes(data)
    jobwatt("import", *(f"{number}.csv" for number in range(len(texts))))
    return jobwatt.report()


def read_rows(path):
    def typed(cell):
        try:
            return float(cell)
        except (TypeError, ValueError):
            return cell

    with Path(path).open(newline="") as file:
        rows = csv.DictReader(file, delimiter=";")
        return [{name: typed(cell) for name, cell in row.items()} for row in rows]


def joules_of(rows, power="DC_NODE_POWER_W"):
    return sum(row["TIME_SEC"] * row[power] for row in rows)


def printed_totals(text):
    """Watts and joules, from the lines that compss_genenergy prints too."""
    power = r"\t- Total Average Power : (.*) Watts \(W\)\n"
    lines = power + r"\t- Total Accumulated Energy : (.*) Joules \(J\)\n"
    return tuple(map(float, re.search(lines, text).groups()))


def visualizer(folder, *arguments):
    """Runs ear-job-visualizer on the joined files in a folder."""
    job = int(read_rows(folder / "out_jobs.loops.csv")[0]["JOBID"])
    program = [sys.executable, "-m", "ear_job_visualization.ear_job_viz"]
    files = ["--apps-file", "out_jobs.loops.csv", "--loops-file", "loops.csv", "-j", str(job)]
    result = subprocess.run(
        [*program, *files, *arguments], cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def trace_integral(trace, label):
    """What Paraver makes of an event whose values, times a million, end their stretch of time."""
    labels = (line.split(None, 2) for line in trace.with_suffix(".pcf").read_text().splitlines())
    (wanted,) = (words[1] for words in labels if words[2:] == [label])
    header, *records = trace.read_text().splitlines()
    tick = 1e-9 if "_ns:" in header else 1e-6
    last, total = {}, 0.0
    for fields in (record.split(":") for record in records if record.startswith("2:")):
        values = dict(zip(fields[6::2], fields[7::2]))
        if wanted in values:
            thread, time = tuple(fields[2:5]), int(fields[5])
            total += int(values[wanted]) * 1e-6 * (time - last.get(thread, time)) * tick
            last[thread] = time
    return total
