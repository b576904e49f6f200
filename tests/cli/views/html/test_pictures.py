"""`export --to png` and `svg`."""

import io
import itertools
import os
from xml.etree import ElementTree

import pytest
from harness.browser import places_of
from PIL import Image

pytestmark = pytest.mark.xdist_group("browser")

NAMES = ["accumulated_energy", "average_power", "power_over_time"]
MEASURED, ESTIMATED = (0x2A, 0x6F, 0xDB), (0xE0, 0x7B, 0x18)


def bar_lengths(picture, colour=MEASURED):
    """From the top, as parts of the longest."""
    places = places_of(picture.convert("RGB"), lambda *pixel: pixel == colour)
    widths = {y: len(list(row)) for y, row in itertools.groupby(places, lambda place: place[1])}
    lines = [widths.get(y / picture.height, 0) for y in range(picture.height)]
    bars = [max(run) for is_bar, run in itertools.groupby(lines, bool) if is_bar]
    return [bar / max(bars) for bar in bars]


@pytest.fixture
def three_nodes(jobwatt):
    """100 W for 40 s, 400 W for 20 s, and 200 W for 10 s."""
    (jobwatt.folder / "loops.csv").write_text(
        "JOBID;STEPID;NODENAME;ITER_TIME_SEC;DC_NODE_POWER_W;LOOPID;TIMESTAMP;ELAPSED\n"
        "1;0;n1;1;100;1;1700000040;40\n"
        "1;0;n2;1;400;1;1700000020;20\n"
        "1;0;n3;1;200;1;1700000010;10\n"
    )
    jobwatt("import", "loops.csv")


@pytest.mark.usefixtures("three_nodes")
def test_bars_are_as_long_as_each_nodes_figure(jobwatt):
    out = jobwatt.folder / "out"
    printed = jobwatt("export", "--to", "png", "--out", out).stdout.split()
    assert sorted(printed) == [f"out/{name}.png" for name in NAMES]
    power, energy = (Image.open(out / f"{name}.png") for name in (NAMES[1], NAMES[0]))
    assert bar_lengths(power) == pytest.approx([0.25, 1, 0.5], abs=0.005)
    assert bar_lengths(energy) == pytest.approx([0.5, 1, 0.25], abs=0.005)


@pytest.mark.usefixtures("three_nodes")
def test_a_browser_draws_the_same_from_svg(jobwatt, page):
    jobwatt("export", "--to", "svg")
    page.goto((jobwatt.folder / "average_power.svg").as_uri())
    picture = Image.open(io.BytesIO(page.screenshot()))
    assert bar_lengths(picture) == pytest.approx([0.25, 1, 0.5], abs=0.005)


def test_one_node_in_1000_stands_out(jobwatt, spiky_run):
    jobwatt("export", "--to", "png", spiky_run)
    picture = Image.open(jobwatt.folder / "average_power.png").convert("RGB")
    bars = places_of(picture, lambda *pixel: pixel == MEASURED)
    beyond_the_rest = [y for x, y in bars if x > 0.8]
    top = min(y for _, y in bars)
    assert beyond_the_rest
    assert all(top < y < top + 0.01 for y in beyond_the_rest)


def test_power_over_time_keeps_a_peak_of_one_second(jobwatt):
    (jobwatt.folder / "loops.csv").write_text(
        "JOBID;STEPID;NODENAME;ITER_TIME_SEC;DC_NODE_POWER_W;LOOPID;TIMESTAMP;ELAPSED\n"
        "1;0;n1;1;100;1;1700005400;5400\n"
        "1;0;n1;1;1000;1;1700005401;5401\n"
        "1;0;n1;1;100;1;1700007200;7200\n"
    )
    jobwatt("import", "loops.csv")
    jobwatt("export", "--to", "png")
    picture = Image.open(jobwatt.folder / "power_over_time.png").convert("RGB")
    # Between 600 and 950 W there is only the grid, which is lighter than the band.
    upper = picture.crop((170, 260, 1730, 450))
    band = places_of(upper, lambda red, green, blue: red < 215)
    assert {y for _, y in band} == {y / upper.height for y in range(upper.height)}
    assert all(x == pytest.approx(0.75, abs=0.01) for x, _ in band)


def test_an_estimate_has_its_own_colour_and_any_name_can_be_drawn(jobwatt):
    name = os.fsdecode(b"<a>&\xff\x01" + "é".encode() * 300)
    jobwatt("run", "--quiet", "--name", name, "--", "sleep", "0.3")
    jobwatt("export", "--to", "svg")
    for each in NAMES:
        assert ElementTree.parse(jobwatt.folder / f"{each}.svg").getroot().tag.endswith("svg")
    jobwatt("export", "--to", "png")
    picture = Image.open(jobwatt.folder / "accumulated_energy.png").convert("RGB")
    assert picture.getpixel((picture.width // 2, 230)) == ESTIMATED


def test_a_run_with_no_energy_has_no_bars(jobwatt):
    jobwatt("run", "--exclude-sources", "*", "--no-estimate", "--", "true")
    jobwatt("export", "--to", "png")
    for name in NAMES:
        assert bar_lengths(Image.open(jobwatt.folder / f"{name}.png")) == []
