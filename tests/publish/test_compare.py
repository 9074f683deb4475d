"""`compare`, on records and logs made here and on the shared excerpts."""

import csv
import gzip
import io
import json
import random
from pathlib import Path

import pytest

from support.histories import write_records
from support.programs import SHARED, harness, json_lines, needs_shared

EXCERPTS = SHARED / "logs" / "excerpts"


def record(name, speed, cards=1, unit="samples/s", scope="global", spread=None, **fields):
    steady = {"value": speed, "unit": unit, "cards": cards, "scope": scope}
    if spread:
        steady |= {"low": speed * (1 - spread), "high": speed * (1 + spread)}
    own = {"schema": 1, "name": name, "status": "ok", "steady": steady}
    return {"model_name": name, "ips": speed, "speed_unit": unit, **own, **fields}


def save(path, *records):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_records(path, records)


def compare(*argv, **options):
    return {row["name"]: row for row in json_lines(harness("compare", "--json", *argv, **options).stdout)}


def column(rows, key):
    return [row[key] for row in rows.values()]


def layers(**times):
    return [{"name": name, "forward_ms": pair[0], "backward_ms": pair[1]} for name, pair in times.items()]


def log_text(seconds):
    speed = f"batch_cost: {seconds}s, reader_cost: 0.0s, samples: 8, ips: {8 / seconds:.5f} samples/s"
    return "".join(f"[Train][Epoch 1/1][Iter: {n}/40] lr: 0.01, loss: 1.25, {speed}\n" for n in range(1, 41))


def test_speed_up_has_an_interval_only_if_both_runs_have():
    save("r", record("a", 100, spread=0.03), record("b", 150, spread=0.04), record("c", 50))
    rows = compare("r")
    assert column(rows, "speedup") == [1, 1.5, 0.5]
    assert column(rows, "speedup_low") == [None, pytest.approx(1.5 * 0.95, rel=0.005), None]
    assert rows["b"]["speedup_high"] == pytest.approx(1.5 * 1.05, rel=0.005)


def test_repeats_give_the_interval_between_runs():
    save("r", record("a", 100, spread=0.01, repeat={"value": 104, "low": 95, "high": 114}))
    row = compare("r")["a"]
    assert (row["speed"], row["low"], row["interval"]) == (104, 95, "between_runs")


def test_unlike_figures_are_not_divided():
    tokens = record("tokens", 200, unit="tokens/s")
    save("r", record("total", 800, cards=8), tokens, record("one_rank", 100, cards=None, scope="per_card"))
    assert column(compare("r"), "speedup") == [1, None, None]
    text = harness("compare", "r").stdout
    assert "tokens/s cannot be divided by the baseline's samples/s" in text
    assert "one figure is per card and the other is a total" in text


def test_a_speed_up_per_card_says_so():
    one, eight = (
        record(f"net_N1C{n}", 100 - n, None, scope="per_card", device_num=f"N1C{n}") for n in (1, 8)
    )
    row = compare(save("r", one, eight))["net_N1C8"]
    assert row["speedup"] == row["scaling_efficiency"] == pytest.approx(92 / 99)
    assert row["notes"][0].startswith("the speed-up is per card")


def test_a_tipc_record_is_compared_by_ips_alone():
    old = {"model_name": "old", "ips": 80.0, "speed_unit": "samples/s", "convergence_value": "5.5"}
    save("old", old)
    save("new", record("new", 120, ips=100))
    rows = compare("old", "new")
    assert (rows["new"]["speed"], rows["new"]["speedup"], rows["old"]["last_loss"]) == (120, 1.25, 5.5)

    save("times", *({**old, "ips": seconds, "speed_unit": "s/step"} for seconds in (2, 1)))
    assert column(compare("times"), "speedup") == [1, 2]


def test_a_failed_run_has_no_speed_and_is_no_baseline():
    save("r", record("a", 100, status="failed", failure={"cause": "oom"}), record("b", 50), record("c", 100))
    rows = compare("r", code=1)
    assert (column(rows, "speed"), column(rows, "speedup")) == ([None, 50, 100], [None, 1, 2])
    assert "failed: oom" in harness("compare", "r", code=1).stdout


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("2", [0.5, 1, 2.5, 7.5, 1.5]), ("b-cpu", [0.2, 0.4, 1, 3, 0.6]), ("cpu", [1, 2, 1, 3, None])],
)
def test_baselines(choice, expected):
    speeds = {"a-cpu": 10, "a-gpu": 20, "b-cpu": 50, "b-gpu": 150, "c-gpu": 30}
    save("r", *(record(name, speed) for name, speed in speeds.items()))
    assert column(compare("r", "--baseline", choice), "speedup") == expected


def test_two_trees_pair_up_by_benchmark():
    for tree, speeds in {"old": (10, 100), "new": (11, 90)}.items():
        for name, speed in zip(("alphafold", "bert"), speeds, strict=True):
            save(f"{tree}/index/{name}_speed", record(name, speed))
    assert column(compare("old", "new", "--baseline", "old"), "speedup") == [1, 1, 1.1, 0.9]


def test_scaling_communication_and_the_cost_of_a_launcher():
    communication = {"communication_ms": 7.5, "communication_exposed_ms": 1.25}
    save(
        "r",
        record("other_SingleP_N1C1", 999),
        record("net_mpirun_SingleP_N1C1", 96, launcher="mpirun"),
        record("net_SingleP_N1C1", 100, device={"name": "A"}),
        record("net_MultiP_N1C4", 320, cards=4, launcher="mpirun", metrics=communication),
        record("net_MultiP_N2C8", 640, cards=8, device={"name": "B"}, launcher="mpirun"),
        record("alone_MultiP_N1C4", 320, cards=4),
    )
    rows = list(compare("r").values())
    assert (rows[3]["scaling_efficiency"], rows[3]["communication_ms"]) == (0.8, 7.5)
    table = harness("compare", "r").stdout
    assert "1.250" in table and "7.500" not in table
    assert rows[4]["scaling_efficiency"] == pytest.approx(80 / 96), "card A is no reference for card B"
    assert rows[5]["scaling_efficiency"] is None
    assert [row["launcher_cost_percent"] for row in rows] == [None, pytest.approx(100 / 24), *[None] * 4]


def test_layer_shares_and_differences():
    before = record("a", 1, layers=layers(conv=(2, 4), gone=(1, 1)))
    after = record("b", 1, layers=layers(relu=(1, None), conv=(1, 2)) + layers(relu=(1, None)))
    row = compare(save("r", before, after))["b"]
    assert (row["forward_ms"], row["backward_ms"]) == (3, 2)
    found = [(layer["name"], layer["share"], layer["difference_ms"]) for layer in row["layers"]]
    assert found == [("conv", 0.6, -3), ("relu", 0.4, None), ("gone", None, None)]
    table = list(csv.DictReader(io.StringIO(harness("compare", "--csv", "--layers", "r").stdout)))
    assert (table[2]["run"], table[2]["name"], table[2]["difference_ms"]) == ("b", "conv", "-3")


def test_logs_records_and_pipes_mix():
    Path("slow.log").write_text(log_text(0.5))
    Path("fast.log.gz").write_bytes(gzip.compress(log_text(0.25).encode()))
    Path("pretty.json").write_text(json.dumps([record("saved", 8)], indent=2), encoding="utf-16")
    rows = compare("slow.log", "fast.log.gz", "pretty.json", "-", input=log_text(0.125))
    assert dict(zip(rows, column(rows, "speedup"), strict=True)) == {
        "slow": 1,
        "fast": 2,
        "saved": 0.5,
        "stdin": 4,
    }
    assert rows["fast"]["last_loss"] == 1.25
    assert column(compare("-", input=json.dumps(record("piped", 3))), "speed") == [3]


def test_names_stay_text():
    name = '=cmd|<b>,"x"\n\x1b[2J'
    save("r", record(name, 1), record("b", 2, layers=layers(**{name: (1, 1)})))
    assert next(csv.DictReader(io.StringIO(harness("compare", "--csv", "r").stdout)))["name"] == "'" + name
    assert "\x1b" not in harness("compare", "r").stdout
    assert harness("compare", "--markdown", "r").stdout.count(r"| =cmd\|\<b\>,") == 2


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "name the records or logs"),
        (["absent"], "absent: cannot open"),
        (["cut"], "cut:2: the record is cut off"),
        (["noted"], "noted: this holds records after other text"),
        (["r", "--baseline", "resnte"], "did you mean 'resnet'?"),
        (["r", "--csv", "--json"], "choose one of"),
        (["r", "--format", "csv"], "did you mean --csv?"),
    ],
)
def test_bad_input(argv, message):
    whole = Path(save("r", record("resnet", 1, model_branch="main"))).read_text()
    Path("noted").write_text("# Tuesday\n" + whole)
    Path("cut").write_text(whole + whole[:60])
    done = harness("compare", *argv, code=2)
    assert message in done.stderr
    assert not done.stdout


@needs_shared
def test_the_four_caffe_networks():
    names = ["vggnet", "resnet32", "googlenet", "resnet18"]
    rows = compare(*(EXCERPTS / f"caffe-time-{name}.log" for name in names))
    assert column(rows, "speedup") == pytest.approx(
        [441.922 / ms for ms in (441.922, 177.526, 106.421, 78.5821)], rel=1e-4
    )
    assert column(rows, "forward_ms") == [108.767, 66.8848, 36.2463, 27.1067]
    assert column(rows, "backward_ms") == [333.067, 110.542, 70.0618, 51.3794]


@needs_shared
def test_the_layers_of_caffenet():
    (row,) = compare(EXCERPTS / "caffe-time-caffenet.log").values()
    assert len(row["layers"]) == 24
    assert row["layers"][0]["name"] == "fc6"
    assert sum(layer["share"] for layer in row["layers"]) == pytest.approx(1)


@needs_shared
def test_the_gain_of_the_gpu_on_each_machine():
    rows = compare("--baseline", "cpu", *sorted(EXCERPTS.glob("tensorlayer-*")))
    first, second = rows["tensorlayer-machine1-gpu"], rows["tensorlayer-machine2-gpu"]
    assert second["baseline"] == "tensorlayer-machine2-cpu"
    assert (first["speedup"], second["speedup"]) == pytest.approx((1.66, 4.4), rel=0.03)
    assert (first["last_loss"], first["accuracy"]) == (0.094131, 0.9701)


def test_images_and_samples_are_one_unit():
    rows = compare(save("a", record("a", 100, unit="images/sec"), record("b", 150)))
    assert rows["b"]["speedup"] == pytest.approx(1.5)


def test_numbers_in_quotes_keep_their_interval():
    steady = {"value": "100", "low": "99", "high": "101.5", "unit": "samples/s"}
    row = compare(save("a", {"name": "a", "steady": steady}))["a"]
    assert (row["speed"], row["low"], row["high"]) == (100, 99, 101.5)


@pytest.mark.parametrize("seed", range(3))
def test_each_run_among_many_finds_a_one_card_run_that_fits(seed):
    numbers = random.Random(seed)
    kinds = [{"name": name, "type": kind} for name in ("A", "B", None) for kind in ("cpu", "gpu", None)]
    records = [
        record(f"m{numbers.randrange(25)}_N1C{cards}", 100 + index, cards, device=numbers.choice(kinds))
        for index, cards in enumerate(numbers.choices([1, 4], k=120))
    ]

    def fits(one, run):
        known = [(one["device"][key], run["device"][key]) for key in ("name", "type")]
        return one["name"] == run["name"][:-1] + "1" and all(
            None in pair or len(set(pair)) == 1 for pair in known
        )

    for run, row in zip(records, compare(save("many", *records)).values(), strict=True):
        possible = [run["ips"] / 4 / one["ips"] for one in records if fits(one, run) and row["cards"] == 4]
        assert row["scaling_efficiency"] in ([pytest.approx(value) for value in possible] or [None])
