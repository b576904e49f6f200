"""What a measurement holds, and how it prints and shows."""

import os
import re
import shutil
import time
from xml.etree import ElementTree

import pytest


def test_a_measurement_has_the_figures_of_its_report(idle_node, module, simulator, sysfs):
    simulator.package(sysfs, 100)
    factors = {"carbon_intensity": 360, "price": 3.6, "currency": "CHF"}
    with module.measure(tags={"size": 3}, **factors) as m:
        with module.region("outer"):
            time.sleep(0.1)
            for loss in (3, 1):
                with module.region("inner"):
                    module.Counter("a:b:items").add(4)
                    module.Counter("a:b:loss").set(loss)
                    time.sleep(0.1)
        module.tag(accuracy=0.9)
    joules = m.job_share.joules
    assert joules > 20
    assert (m.co2e_g, m.cost) == pytest.approx((joules / 1e4, joules / 1e6))
    assert (m.currency, m.tags["size"], m.tags["accuracy"]) == ("CHF", "3", "0.9")
    outer, inner = m.regions["outer"], m.regions["inner"]
    assert (outer.calls, inner.calls) == (1, 2)
    assert outer.duration_s == pytest.approx(outer.own_duration_s + inner.duration_s)
    assert outer.job_share.joules == pytest.approx(
        outer.own_job_share.joules + inner.job_share.joules
    )
    items, loss = m.counters["a:b:items"], m.counters["a:b:loss"]
    assert (items.total, items.per_joule) == (8, pytest.approx(8 / joules))
    assert (loss.last, loss.mean, loss.max) == (1, 2, 3)
    assert module.load(m.folder).regions["inner"].calls == 2


def test_it_prints_the_words_of_the_summary(jobwatt, module):
    with module.measure(name="fit", price=2) as m:
        sum(range(10_000_000))
    assert str(m).startswith("jobwatt: fit finished in ")
    assert str(m) == str(m.result) == str(module.load(m.folder))
    assert "EUR" in str(m)
    assert "CHF" in str(module.load(m.folder, currency="CHF"))

    # The table's rows are the report's, which may break its lines elsewhere.
    report = " ".join(jobwatt("report", m.folder).stdout.split())
    rows = [[cell.text for cell in row] for row in ElementTree.XML(m._repr_html_()).iter("tr")]
    assert len(rows) >= 4
    assert [row for row in rows if " ".join(" ".join(row).split()) not in report] == []


def test_the_chart_shows_when_the_power_was_drawn(idle_node, module, simulator, sysfs):
    package = simulator.package(sysfs, 20)
    with module.measure(period="20ms") as m:
        time.sleep(0.3)
        package.rate = 200
        time.sleep(0.3)
    (chart,) = ElementTree.XML(m._repr_html_()).iter("svg")
    heights = [float(each) for each in re.findall(r"v-([\d.]+)", chart.find("path").get("d"))]
    quarter = len(heights) // 4
    assert sum(heights[-quarter:]) > 3 * sum(heights[:quarter]) > 0
    assert "(measured)" in chart.get("aria-label")


def test_names_stay_text_in_a_notebook(module):
    name = '<img src=x onerror="go()">&'
    with module.measure(name=name) as m, module.region("</td><script>"):
        sum(range(3_000_000))
    shutil.rmtree(m.folder)  # the table needs no stored run
    page = ElementTree.XML(m._repr_html_())
    assert {each.tag for each in page.iter()} == {"div", "b", "table", "tr", "th", "td"}
    assert page.find("b").text.startswith(name)
    assert "</td><script>" in "".join(page.itertext())


def test_a_python_that_cannot_spawn_into_a_new_session(module, monkeypatch):
    """Those of conda-forge cannot."""
    spawn = os.posix_spawn

    def without_setsid(*arguments, setsid=False, **keywords):
        if setsid:
            raise NotImplementedError("posix_spawn: setsid unavailable on this platform")
        return spawn(*arguments, **keywords)

    monkeypatch.setattr("os.posix_spawn", without_setsid)
    with module.measure() as m:
        pass
    assert m.summary["state"] == "finished"
