"""`report`, and its page in a real browser. One test covers a whole visit: starting Chromium is dear."""

import hashlib
import importlib
import json
import os
import random
import sqlite3
import sys
import tarfile
from pathlib import Path
from urllib.parse import urlencode

import pytest

from support.histories import night, profile, store
from support.programs import ROOT, harness, json_lines, require_tool, run

HOSTILE = '</script><img src=x onerror="document.title=1"> "=模型",\n<!--<script>'
ESCAPE = "\ue00c"  # the key, as WebDriver spells it
SLOWER = "slower_SingleP_N1C1"


def nights(name, speeds, cards=1, device="Card A", **fields):
    noise = random.Random(name)
    for index, level in enumerate(speeds):
        speed = round(level * noise.gauss(1, 0.003), 3)
        steady = {
            "value": speed,
            "low": speed * 0.99,
            "high": speed * 1.01,
            "unit": "samples/s",
            "cards": cards,
        }
        yield {
            "model_name": name,
            "model_branch": "main",
            "model_commit": f"{index:02d}" * 20,
            "device_num": f"N1C{cards}",
            "ips": speed,
            "speed_unit": "samples/s",
            "schema": 1,
            "run_id": f"{noise.getrandbits(128):032x}",
            "started_at": night(index),
            "name": name,
            "status": "ok",
            "steady": steady,
            "device": {"type": "gpu", "name": device},
            "environment": {"driver": f"v{level}"},
            "resources": {"peak_memory_bytes": 2e9, "brand_new_seconds": 90},
            **fields,
        }


def training_log(steps):
    lines = ["reference_train version: 0.1.0, commit: abc", "device: cpu, count: 1, name: Chip"]
    for step in range(1, steps + 1):
        cost = 1.0 if step <= 5 else 0.1 + step % 3 / 1000
        lines.append(
            f"[Train][Epoch 1/1][Iter: {step}/{steps}] lr: 0.01, loss: {9 / step:.6f}, "
            f"batch_cost: {cost:.5f}s, reader_cost: 0.0s, samples: 8, ips: {8 / cost:.5f} samples/s"
        )
    return [
        *lines,
        "layer: small, forward_ms: 1, backward_ms: 1",
        "layer: <b>big, forward_ms: 2, backward_ms: 4",
    ]


def run_printing(name, lines, code=0):
    program = "import sys; print(sys.argv[1]); sys.exit(int(sys.argv[2]))"
    done = harness(
        "run", "--name", name, "--", sys.executable, "-Sc", program, "\n".join(lines), code, code=code
    )
    return json_lines(done.stdout)[0]


@pytest.fixture
def history():
    records = [
        *nights(SLOWER, [100] * 25 + [80] * 10),
        *nights("net_SingleP_N1C1", [200] * 35),
        *nights("net_MultiP_N1C4", [600] * 35, cards=4),
        *nights("odd" + HOSTILE, [50] * 35, device="Card B", warnings=[HOSTILE], metrics={HOSTILE: 1}),
    ]
    store(records)
    return records


class Visit:
    def __init__(self, driver, tools):
        self.driver = driver
        self.tools = tools

    def open(self, address="", page="benchmark_log/report.html"):
        self.driver.get("about:blank")
        self.driver.get(Path(page).resolve().as_uri() + address)
        self.tools.wait_for_view(self.driver)

    def script(self, code, *arguments):
        return self.driver.execute_script(code, *arguments)

    def texts(self, selector):
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def text(self):
        return self.texts("main")[0]

    def press(self, selector, keys="\n"):
        self.driver.find_element("css selector", selector).send_keys(keys)
        self.tools.wait_for_view(self.driver)

    def charts(self):
        """The values of each line of each chart."""
        return self.script("""
            const valuesOf = line => [line.label, line.data.map(point => point.y)];
            return [...document.querySelectorAll("canvas")]
                .map(canvas => Object.fromEntries(Chart.getChart(canvas).data.datasets.map(valuesOf)))""")


@pytest.fixture
def visit():
    paths = require_tool("chromium"), require_tool("chromedriver")
    load = importlib.import_module if os.environ.get("REQUIRE_TEST_TOOLS") else pytest.importorskip
    tools = load("support.browser")
    with tools.start_chromium(*paths) as driver:
        yield Visit(driver, tools)
        assert not driver.get_log("browser"), "no error, and no attempt to load anything"


def check_overview(visit):
    visit.open()
    assert visit.texts("h1") == ["1 failure, 1 regression"]
    assert visit.texts(".attention .badge") == ["✕Failed", "▼Regression"]
    assert len(visit.texts("tbody .sparkline")) == 6
    assert visit.texts("tbody .change")[0].startswith(("−20.", "−19."))

    visit.press("main", "/")
    visit.driver.switch_to.active_element.send_keys("NET card")
    assert visit.texts("tbody a") == ["net_MultiP_N1C4", "net_SingleP_N1C1"]
    visit.press("#sort-speed")
    visit.open(visit.script("return location.hash"))
    assert visit.texts("tbody a") == ["net_SingleP_N1C1", "net_MultiP_N1C4"]
    visit.open("#overview?hardware=Card+B")
    assert visit.texts("tbody a") == ["odd" + HOSTILE]
    visit.open()
    visit.press(".chips button:nth-child(3)")
    assert visit.texts("tbody a") == [SLOWER, "changed driver v100 → v80"]


def check_series(visit, records):
    visit.open("#series?name=" + SLOWER)
    own = [record["steady"] for record in records if record["name"] == SLOWER]
    (chart,) = visit.charts()
    for field, drawn in {
        "value": chart["runs"],
        "low": chart["low"][::2],
        "high": chart["high"][1::2],
    }.items():
        assert drawn == pytest.approx([steady[field] for steady in own], rel=1e-4)
    assert "2424242424 → 2525252525" in visit.text()
    assert visit.texts(".tile.bad strong")[0].startswith(("−20.", "−19."))
    assert "v100 -> v80" in visit.text()
    assert (
        visit.script("return document.querySelector('tbody [rel]').href") == "https://git.test/c/2424242424"
    )

    visit.press("select[aria-label='Runs shown']", "N")
    assert len(visit.charts()[0]["runs"]) == 30
    visit.driver.find_element("css selector", "canvas").click()
    visit.tools.wait_for(visit.driver, "return document.querySelector('h1').textContent.startsWith('Run of')")
    assert "brand new time90 s" in visit.text()
    visit.driver.back()
    visit.tools.wait_for_view(visit.driver)
    assert len(visit.charts()[0]["runs"]) == 30


def run_address(record):
    return "#run?" + urlencode({"name": record["name"], "id": record["run_id"]})


def check_runs(visit, good):
    visit.open(run_address(good))
    speed, loss = visit.charts()
    assert (len(speed["speed"]), speed["speed"][0], loss["loss"][:2]) == (60, 8, [9, 4.5])
    assert speed["steady"] == [good["steady"]["value"]] * 2
    steady_from = visit.script(
        "return Chart.getChart(document.querySelector('canvas')).data.datasets[0].data[0].x"
    )
    assert steady_from == good["steady"]["warmup"] + 1 > 5
    assert visit.texts("tbody tr:first-child td")[:4] == ["<b>big", "2.000", "4.000", "75.0%"]

    visit.open()
    visit.press(".attention a")
    assert visit.texts(".failure h2")[0].startswith("Failure: oom")
    assert visit.texts(".log mark") == ["RuntimeError: CUDA out of memory <i>"]
    assert "Traceback (most recent call last):" in visit.texts(".log span")


def check_scaling(visit):
    visit.open()
    visit.press("nav a[href='#scaling']")
    assert visit.texts("tbody a") == ["1 card", "4 cards"]
    assert float(visit.texts("tbody tr:last-child td")[2].rstrip("%")) == pytest.approx(75, abs=1)


def check_hostile_text(visit, record):
    visit.open(run_address(record))
    assert HOSTILE in visit.texts(".banner p")
    assert record["name"] in visit.texts(".trail a")
    assert not visit.texts("img")


def check_phone_and_dark(visit, addresses):
    background = "return getComputedStyle(document.body).backgroundColor"
    light = visit.script(background)
    visit.tools.emulate(visit.driver, 360, 740, "dark")
    for address in addresses:
        visit.open(address)
        assert visit.script("return document.documentElement.scrollWidth") == 360, address
    assert visit.script(background) != light
    visit.press("#theme")
    assert visit.script(background) == light


def check_what_is_left_out(visit, oldest):
    harness("report", "--details", "1", "--output", "small.html")
    page = Path("small.html").read_text()
    Path("small.html").write_text(page.replace("<script>\n/*!", "<script type=x>"))
    visit.open(run_address(oldest), "small.html")
    assert f"benchmark_train history show {oldest['run_id'][:8]}" in visit.text()
    visit.open("#series?name=" + SLOWER, "small.html")
    assert "built without Chart.js" in visit.text()
    visit.open("#series?name=gone", "small.html")
    assert "no such series of “gone”" in visit.text()


def check_an_unproven_drop(visit):
    store(nights("young", [100, 112, 90, 108, 92, 55]), "--log-dir", "young")
    harness("report", "--log-dir", "young")
    visit.open(page="young/report.html")
    assert visit.texts("h1") == ["1 possible regression"]
    assert "not proven" in visit.texts(".attention .reason")[0]


def check_inconclusive_and_start_up(visit):
    late = [*nights("late", [100] * 20, resources={"first_step_seconds": 10})]
    late[-1]["resources"] = {"first_step_seconds": 30}
    store([*late, *nights("wild", [100, 110, 93] * 7), *nights("quiet", [100] * 20)], "--log-dir", "mixed")
    harness("report", "--log-dir", "mixed")
    visit.open("#overview?verdict=inconclusive", "mixed/report.html")
    assert visit.texts("tbody a") == ["wild"]
    assert visit.texts("tbody .verdict")[0].startswith("≈Inconclusivesees drops from ")
    visit.open("#series?name=late", "mixed/report.html")
    assert visit.charts()[0]["runs"] == [10] * 19 + [30]


AUGMENT = "</script><img src=x>"
STEP = {
    ("data", "load", "_wrapper", AUGMENT): 10,
    ("data", "load", "old_cache"): 4,
    ("forward", "model", "encoder"): 20,
    ("forward", "model", "head"): 6,
    ("backward", "_backward"): 40,
}


def store_profiled_nights():
    slower = STEP | {("data", "load", "_wrapper", AUGMENT): 34, ("data", "load", "old_cache"): 0}
    records = [*nights("net", [100] * 12 + [80], profile=profile(STEP), environment={})]
    records[-1] |= {
        "profile": profile(slower),
        "environment": {"driver": "550"},
        "time": {"startup_seconds": 10, "training_seconds": 25, "evaluation_seconds": 5, "other_seconds": 0},
        "ranks": [{"rank": rank, "host": "h", "data_wait_share": rank % 2 / 4} for rank in range(3)],
        "slow_rank": 1,
        "efficiency": {"flops_per_step": 2e9, "tflops_per_card": 39, "peak_tflops": 312, "mfu": 0.125},
    }
    for record in records:
        record["steady"]["source"] = "probe"
    records[-1]["steady"]["stalls"] = {"count": 4, "period": 50, "seconds": 1.5, "share": 0.2}
    records[0]["profile"] = {"blocks": "damaged"}
    store(records, "--log-dir", "why")
    harness("report", "--log-dir", "why")
    return records


def boxes(visit):
    """Each box of the flame graph by its name: its share of the width, and its figure."""
    found = visit.script("""return [...document.querySelectorAll(".flame button")].map(box =>
        [box.firstChild.textContent, parseFloat(box.style.width), box.querySelector("b")?.textContent])""")
    return {name.removesuffix(" (job.py:7)"): (round(width), figure) for name, width, figure in found}


def check_before_and_after(visit):
    visit.open(page="why/report.html")
    assert visit.texts(".attention .cause span") == [f"+24.0 ms data: {AUGMENT} (job.py:7)"]
    visit.press(".attention a")
    assert visit.texts(".causes td:first-child") == ["+24.0 ms", "−4.00 ms", "changed"]
    assert visit.texts(".phases tbody tr:first-child td")[:4] == ["data", "14.0 ms", "34.0 ms", "+20.0 ms"]
    drawn = boxes(visit)
    assert (drawn[AUGMENT], drawn["old_cache"], drawn["encoder"]) == (
        (33, "+24.0 ms"),
        (4, "−4.00 ms"),
        (19, None),
    )
    assert "_wrapper (lib.py:7)" not in drawn and "through _wrapper" in visit.texts(".flame-detail")[0]

    assert [text.split()[0] for text in visit.texts(".flame :not(.unproven) > span")][-2:] == [
        "load",
        "</script><img",
    ]

    visit.press(".causes .link")
    assert boxes(visit)[AUGMENT][0] == 100 and "encoder" not in boxes(visit)
    visit.driver.switch_to.active_element.send_keys(ESCAPE)
    assert boxes(visit) == drawn
    visit.press("#flame-after")
    assert boxes(visit)[AUGMENT] == (34, "34.0 ms") and "old_cache" not in boxes(visit)
    assert not visit.texts("img")


def check_a_profiled_run(visit, records):
    visit.open(run_address(records[-1]), "why/report.html")
    wall_time = ["start-up 25.0% 10 s", "training 62.5% 25 s", "evaluation 12.5% 5 s"]
    assert visit.texts(".shares li")[:4] == [*wall_time, "data 34.0% 34.0 ms"]
    assert "MFU12.5%of a peak of 312 TFLOP/s" in visit.texts(".tile")
    assert "Time in stalls20.0%1.5 s every 50 steps, included in the speed" in visit.texts(".tile")
    assert visit.texts(".ranks tbody tr")[0] == "1 the others wait for ith25.0%"
    assert boxes(visit)["encoder"] == (20, "20.0 ms")
    visit.open(run_address(records[0]), "why/report.html")
    assert visit.texts(".tile") and not boxes(visit) and "stalls" not in visit.text()
    for address in ["", "#change?name=net", run_address(records[-1])]:
        visit.open(address, "why/report.html")
        assert visit.script("return document.documentElement.scrollWidth") == 360, address


def test_a_visit(history, visit):
    good = run_printing("good", training_log(60))
    crash = ["Traceback (most recent call last):", "\x1b[31mRuntimeError: CUDA out of memory <i>\x1b[0m"]
    bad = run_printing("bad", training_log(30) + crash, code=1)
    harness("report", "--commit-url", "https://git.test/c/", "--title", HOSTILE)

    check_overview(visit)
    check_series(visit, history)
    check_runs(visit, good)
    check_scaling(visit)
    check_hostile_text(visit, history[-1])
    check_phone_and_dark(
        visit, ["", "#series?name=" + SLOWER, run_address(good), run_address(bad), "#scaling"]
    )
    check_what_is_left_out(visit, history[0])
    check_an_unproven_drop(visit)
    check_inconclusive_and_start_up(visit)
    profiled = store_profiled_nights()
    check_before_and_after(visit)
    check_a_profiled_run(visit, profiled)


def test_where_the_page_goes(history):
    assert harness("report").stdout == f"{Path.cwd()}/benchmark_log/report.html\n"
    (answer,) = json_lines(harness("report", "--json", "--output", "site/index.html", "net*").stdout)
    page = Path(answer["path"]).read_text()
    assert "net_MultiP_N1C4" in page
    assert SLOWER not in page
    assert harness("report", "--output", "-").stdout.endswith("</html>\n")


def test_refusals(history):
    Path("file").touch()
    for argv, message in [
        (["--log-dir", "nowhere"], "nowhere"),
        (["slower_SingleP_N1C2"], SLOWER),
        (["--commit-url", "javascript:alert(1)//"], "must start with https://"),
        (["--output", "file/page.html"], "file: cannot create the folder"),
    ]:
        assert message in harness("report", *argv, code=2).stderr
    assert not Path("benchmark_log/report.html").exists()


def test_the_build_takes_chart_js_only_in_the_right_version_or_with_the_right_checksum():
    require_tool("curl")
    Path("release.js").write_text("released")
    with tarfile.open("release.tgz", "w:gz") as archive:
        archive.add("release.js", "package/dist/chart.min.js")

    def find(installed, **env):
        Path("installed.js").write_text(installed)
        env["CHART_JS_URL"] = Path("release.tgz").resolve().as_uri()
        return run("sh", ROOT / "scripts/find-chart-js.sh", "installed.js", "cache/chart.js", env=env)

    assert find("Chart.js v3.9.1").stdout == "Chart.js v3.9.1"
    tampered = find("Chart.js v2.9.4")
    assert (tampered.stdout, "no charts" in tampered.stderr) == ("", True)
    assert find("", CHART_JS_SHA256=hashlib.sha256(b"released").hexdigest()).stdout == "released"


def test_a_pair_s_loss_is_shown_although_the_machine_was_fast_that_night(visit):
    speeds = [100, 90, 110, 85, 105, 95, 115]
    store([record | {"session": record["started_at"]} for record in nights("net", speeds)])
    unclear, slower = 1, 3
    with sqlite3.connect("benchmark_log/history.sqlite") as history:
        history.executemany(
            "INSERT INTO pairs VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, '', NULL, NULL, NULL, NULL)",
            [
                (night(5), "05" * 20, "04" * 20, unclear, 0, -0.1, 0.1, 0),
                (night(6), "06" * 20, "04" * 20, slower, -0.2, -0.25, -0.15, -0.2231),
            ],
        )
        cause = {
            "kind": "operator",
            "name": "aten::mm",
            "before": 1,
            "after": 3,
            "ms_per_step": 2,
            "text": "+2 mm",
        }
        history.execute(
            "UPDATE pairs SET (causes, old_profile, profile) = (?, ?, ?) WHERE finding = 3",
            [json.dumps(value) for value in ([cause], profile(STEP), profile(STEP))],
        )
    harness("report")
    visit.open()
    assert visit.texts("tbody .why") == ["+2 mm"]
    assert visit.texts("tbody .change") == ["−20.0% paired"] and "blame: code" in visit.text()
    visit.open("#series?name=net")
    assert visit.texts(".tile.bad strong") == ["−20.0%"]
    before, after = visit.charts()[0]["paired"]
    assert after / before == pytest.approx(0.8, rel=1e-3)
    visit.press("td.grow a")
    assert "0404040404 → 0606060606" in visit.text() and "−25.0% to −15.0%, paired" in visit.text()
    assert visit.texts(".causes td")[2:] == ["1.00 ms", "3.00 ms"] and "encoder" in boxes(visit)
