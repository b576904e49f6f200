"""Logs a jobwatt run to MLflow: python log_to_mlflow.py [RUN]

Without RUN it takes the latest run. In a script of your own, call `log_run` inside MLflow's run.
"""

from __future__ import annotations

import sys

import jobwatt
import mlflow  # type: ignore[import-not-found, unused-ignore]


def log_run(run: jobwatt.Run | jobwatt.Measurement) -> None:
    share = run.job_share
    metrics = {
        "energy_joules": share.joules,
        "energy_low_joules": share.low_joules,
        "energy_high_joules": share.high_joules,
        "duration_s": run.duration_s,
        "co2e_g": run.co2e_g,
        "cost": run.cost,
    }
    # An unknown figure is left out, so that it is never taken for zero.
    mlflow.log_metrics({name: value for name, value in metrics.items() if value is not None})
    mlflow.set_tags(
        {
            "jobwatt.run": run.summary["id"],
            "jobwatt.basis": share.basis,
            "jobwatt.covers": "+".join(share.covers),
            "jobwatt.currency": run.currency,
        }
    )
    mlflow.log_params(run.tags)
    mlflow.log_dict(run.summary, "jobwatt.json")


if __name__ == "__main__":
    loaded = jobwatt.load(sys.argv[1] if len(sys.argv) > 1 else None)
    with mlflow.start_run(run_name=loaded.summary["name"]):
        log_run(loaded)
