"""`make stress`: nothing is lost to kills, crowds, odd names or long nights."""

import contextlib
import gzip
import os
import random
import resource
import time
from pathlib import Path

from stress.nights import TREE, stored_runs, write_suite
from support.jobs import start
from support.programs import harness, json_lines, run, wait_until

KILLS = 200
LONG_NIGHT = 2000


def processes_in(folder):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(entry.name) != os.getpid() and (entry / "cwd").resolve(strict=True) == folder:
                found.append(entry.name)
    return found


def whole_logs():
    texts = [path.read_bytes() for path in TREE.rglob("r_*_log")]
    texts += [gzip.decompress(path.read_bytes()) for path in TREE.rglob("r_*_log.gz")]
    return texts.count(Path("steps.log").read_bytes())


def test_kills_at_random_moments():
    names = {f"r_m{number}" for number in range(6)}
    write_suite(len(names), ["sh", "-c", "setsid sleep 300 > /dev/null 2>&1 & sleep 0.02; cat steps.log"])
    begun = time.monotonic()
    harness("suite", "suite.yaml", "--log-dir", "rehearsal")
    night_seconds = time.monotonic() - begun
    moments = random.Random(1)
    kills = nights = 0
    reported = 0  # runs whose summary the user has seen
    while kills < KILLS:
        running = start("suite", "suite.yaml")
        time.sleep(moments.uniform(0, night_seconds))
        running.kill()
        reported += running.communicate(timeout=60)[1].count(": ok (")
        kills += running.returncode < 0
        wait_until(lambda: not processes_in(Path.cwd()))
        assert len(stored_runs()) >= reported

        done = harness("suite", "suite.yaml", "--resume", "--json")
        reported += done.stderr.count(": ok (")
        assert {line["name"] for line in json_lines(done.stdout)} == names
        nights += 1
    runs = stored_runs()
    assert len(runs) >= reported and {record["ips"] for record in runs} == {80.5}
    assert whole_logs() >= len(runs)
    print(f"\n{kills} kills in {nights} nights; {len(runs)} runs stored, {reported} reported, none lost")


def test_sixteen_harnesses_in_one_tree():
    # Pairs share their names, so they meet at the logs as well as in the history.
    for number in range(16):
        write_suite(5, path=f"{number}.yaml", prefix=f"pair{number // 2}_")
    running = [start("suite", f"{number}.yaml", "--quiet") for number in range(16)]
    said = [process.communicate(timeout=300)[1] for process in running]
    assert [process.returncode for process in running] == [0] * 16, said
    assert len(stored_runs()) == len((TREE / "results.log").read_text().splitlines()) == 80
    assert whole_logs() == 80


def test_spaces_chinese_and_a_decimal_comma(monkeypatch):
    locales = Path("locales").resolve()
    locales.mkdir()
    run("localedef", "-i", "de_DE", "-f", "UTF-8", locales / "de_DE.UTF-8")
    german = {"LOCPATH": locales, "LC_ALL": "de_DE.UTF-8"}
    assert run("locale", "decimal_point", env=german).stdout == ",\n"
    Path("训练 基准").mkdir()
    monkeypatch.chdir("训练 基准")
    write_suite(1, prefix="模型 ", path="夜 间.yaml")
    harness("suite", "夜 间.yaml", "--log-dir", "日 志", "--min-change", "2.5%", env=german)
    (record,) = stored_runs(Path("日 志"))
    assert (record["model_name"], record["ips"]) == ("模型 0", 80.5)
    assert (
        ",80.5," in harness("history", "export", "--format", "csv", "--log-dir", "日 志", env=german).stdout
    )
    flags = ["--set", "iters=12", "--cache-dir", "缓 存"]
    (trained,) = json_lines(
        harness("LeNet", "benchmark_train", "dynamic_bs8_fp32_DP_N1C1", *flags, env=german).stdout
    )
    assert trained["readings"]["count"] == 12 and 0 < trained["last_loss"] < 5


def test_a_long_night_keeps_its_memory_and_descriptors():
    # Each run notes what its harness, the keeper's parent, is holding.
    note = (
        "h=$(cut -d' ' -f4 /proc/$PPID/stat); echo $(ls /proc/$h/fd | wc -l) $(cut -d' ' -f2 /proc/$h/statm)"
    )
    write_suite(LONG_NIGHT, ["sh", "-c", f"{note} >> held; cat steps.log"])
    harness("suite", "suite.yaml", "--quiet", timeout=1800)
    held = [tuple(map(int, line.split())) for line in Path("held").read_text().splitlines()]
    assert len(held) == len(stored_runs()) == LONG_NIGHT
    early, late = (max(descriptors for descriptors, _ in part) for part in (held[:200], held[-200:]))
    assert late <= early
    first_mb, last_mb = (pages * resource.getpagesize() / 1e6 for _, pages in (held[200], held[-1]))
    print(f"\n{LONG_NIGHT} runs; {first_mb:.1f} to {last_mb:.1f} MB; {late} descriptors")
    assert last_mb - first_mb < 3
