"""One currency adds up, however it is spelled."""

import pytest
from harness.account import KWH, site_record
from harness.perun import read_app
from harness.tool import codes


def cost_in(totals):
    return totals["facility"]["cost"], totals["facility"]["currency"]


def table_in(account, name):
    return f"jobwatt.{name}" if account.server else name


@pytest.mark.usefixtures("idle_node")
def test_peruns_runs_add_up_with_others_and_its_files_keep_its_spelling(
    in_file, jobwatt, simulator, sysfs
):
    simulator.package(sysfs, 100)
    jobwatt("perun", "monitor", "-b", "sleep", "0.2")
    peruns = jobwatt.report()
    plain = jobwatt.measure("sleep", "0.2")
    jobwatt("acct", "add", peruns["id"], plain["id"])
    both = peruns["facility"]["cost"] + plain["facility"]["cost"]
    assert cost_in(in_file.ask()["total"]) == (pytest.approx(both), "EUR")
    assert peruns["facility"]["currency"] == "EUR"

    def price_unit(folder):
        (file,) = (jobwatt.folder / folder).glob("*.hdf5")
        return read_app(file).only.metadata["post-processing.price_unit"]

    assert price_unit("perun_results") == "€"
    for name, flags, unit in (("same", [], "€"), ("other", ["--currency", "CHF"], "CHF")):
        jobwatt("export", peruns["id"], "--to", "perun-hdf5", "--out", name, *flags)
        assert price_unit(name) == unit


def test_a_spelling_is_no_other_factor(jobwatt):
    for number, currency in enumerate(["EUR", "€", "CHF"]):
        jobwatt("run", "--run-id", f"r{number}", "--currency", currency, "true")
    assert "factors-differ" not in codes(jobwatt.report("r0", "r1"))
    assert "factors-differ" in codes(jobwatt.report("r1", "r2"))


@pytest.mark.parametrize(
    ("spellings", "total"),
    [
        (["EUR", "€", "eur", " Euro"], (2, "EUR")),
        (["£", "GBP"], (1, "GBP")),
        (["$", "$"], (1, "$")),
        (["$", "USD"], (None, None)),  # many countries have a dollar
        (["GBp", "GBP"], (None, None)),  # pence
    ],
)
def test_only_spellings_of_one_currency_are_added(in_file, spellings, total):
    in_file.add_from_site(
        *(site_record(job, {"n1": KWH}, currency=each) for job, each in enumerate(spellings, 1))
    )
    assert cost_in(in_file.ask()["total"]) == total


def test_an_account_that_holds_both_spellings_adds_up(account, jobwatt):
    account.add_from_site(site_record(1, {"n1": KWH}), site_record(2, {"n1": KWH}))
    for table in ("jobs", "job_nodes"):
        account.sql(f"UPDATE {table_in(account, table)} SET currency = '€' WHERE job_key = '2'")
    assert cost_in(account.ask()["total"]) == (1, "EUR")
    assert [cost_in(row) for row in account.ask("--by", "node")["rows"]] == [(1, "EUR")]
    assert "several currencies" not in jobwatt("acct").stdout


def test_a_stored_job_whose_runs_had_both_spellings_gets_its_cost(account, jobwatt):
    # Earlier releases stored such a job as they still store one with two currencies.
    for job, other in ((1, "XXX"), (2, "CHF")):
        account.add_from_site(
            *(
                site_record(job, {host: KWH}, route="run", whole=False, parts=[host], currency=each)
                for host, each in (("n1", "EUR"), ("n2", other))
            )
        )
    account.sql(f"UPDATE {table_in(account, 'records')} SET records = replace(records, 'XXX', '€')")
    assert [cost_in(job) for job in account.jobs()] == [(None, None)] * 2

    jobwatt("acct", "add", jobwatt.measure("true")["id"])
    assert [cost_in(job) for job in account.jobs("--job", "1,2")] == [(1, "EUR"), (None, None)]
