"""Times `why` beside HolisticTraceAnalysis: `traces.py HARNESS PEER_PYTHON TRACES FOLDER`.

TRACES has the public traces. Two of them are repeated in FOLDER until they have a gigabyte: one of a
distributed job, and one with Python stacks, whose small events are the hardest on memory.
"""

import gzip
import json
import multiprocessing
import re
import statistics
import sys
from pathlib import Path

from command_cost import Cost, cost_of

ROUNDS = 3
LEAST_SPEED_UP = 15
MOST_BYTES = 100e6
MOST_SHARE_IN_MEMORY = 1 / 3
MOST_GROWTH = 1.25  # of the time a byte, from a tenth of a gigabyte to a whole one
SECONDS_BETWEEN_COPIES = 10
CORRELATIONS_A_COPY = 10**7

PEER = """
import sys
from hta.trace_analysis import TraceAnalysis
print(TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False).to_json(orient="records"))
"""


def median_of(costs: list[Cost]) -> Cost:
    seconds = statistics.median(cost.seconds for cost in costs)
    cpu_seconds = statistics.median(cost.cpu_seconds for cost in costs)
    return Cost(seconds, cpu_seconds, max(cost.peak_bytes for cost in costs), costs[0].output)


def write_repeated(source: Path, path: Path, size: float) -> None:
    """Each copy of the events is later than the one before, and has launches of its own."""
    text = gzip.decompress(source.read_bytes()).decode()
    start = text.index("[", text.index('"traceEvents"'))
    _, end = json.JSONDecoder().raw_decode(text, start)
    pieces = re.split(r'("ts": |"correlation": )(\d+)', text[start + 1 : end - 1])
    numbers = [int(piece) for piece in pieces[2::3]]
    shifts = [SECONDS_BETWEEN_COPIES * 10**6 if "ts" in key else CORRELATIONS_A_COPY for key in pieces[1::3]]
    partial = path.with_suffix(".partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(text[: start + 1])
        for copy in range(int(size // (end - start)) + 1):
            pieces[2::3] = [str(number + copy * shift) for number, shift in zip(numbers, shifts, strict=True)]
            file.write(("," if copy else "") + "".join(pieces))
        file.write(text[end - 1 :])
    partial.rename(path)


def repeated(source: Path, folder: Path, size: float) -> Path:
    """Written by another process, since a child's peak memory starts from its parent's."""
    path = folder / f"{source.name.split('.')[0]}-{size / 1e6:.0f}.json"
    if not path.exists():
        writer = multiprocessing.Process(target=write_repeated, args=(source, path, size))
        writer.start()
        writer.join()
    return path


def beside_the_peer(harness: str, peer_python: str, trace: Path, folder: Path) -> list[str]:
    link = folder / "peer" / trace.name
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(trace.resolve())
    rounds = [
        (cost_of(harness, "why", "--json", trace), cost_of(peer_python, "-c", PEER, link.parent))
        for _ in range(ROUNDS + 1)
    ][1:]
    ours, peer = median_of([pair[0] for pair in rounds]), median_of([pair[1] for pair in rounds])
    if not json.loads(ours.output)["gpu"] or b"idle_time" not in peer.output:
        sys.exit(f"{trace}: a program gave no breakdown")
    print(f"{trace.name:28} CPU s  peak MB")
    for name, cost in (("why", ours), ("HolisticTraceAnalysis", peer)):
        print(f"{name:28} {cost.cpu_seconds:5.2f} {cost.peak_bytes / 1e6:8.0f}")
    speed_up = peer.cpu_seconds / ours.cpu_seconds
    print(f"why takes 1/{speed_up:.1f} of the time\n")
    missed = [f"why takes more than 1/{LEAST_SPEED_UP} of the peer's time"] * (speed_up < LEAST_SPEED_UP)
    return missed + [f"why takes more than {MOST_BYTES / 1e6:.0f} MB"] * (ours.peak_bytes > MOST_BYTES)


def at_a_gigabyte(harness: str, source: Path, folder: Path) -> list[str]:
    step_ms = json.loads(cost_of(harness, "why", "--json", source).output)["step_ms"]
    missed, seconds_a_byte = [], []
    for path in (repeated(source, folder, 1e8), repeated(source, folder, 1e9)):
        cost = median_of([cost_of(harness, "why", "--json", path) for _ in range(ROUNDS)])
        size, answer = path.stat().st_size, json.loads(cost.output)
        if abs(answer["step_ms"] - step_ms) > 0.001:
            sys.exit(f"{path}: a step of {answer['step_ms']} ms, expected {step_ms}")
        print(
            f"{path.name:28} {size / 1e6:5.0f} {answer['steps']:6} {cost.cpu_seconds:6.2f} "
            f"{cost.peak_bytes / 1e6:8.0f}"
        )
        seconds_a_byte.append(cost.cpu_seconds / size)
    if cost.peak_bytes > MOST_SHARE_IN_MEMORY * size:
        missed.append(f"{path.name} takes more than a third of its size in memory")
    if seconds_a_byte[1] > MOST_GROWTH * seconds_a_byte[0]:
        missed.append(f"the time for {path.name} grows faster than its size")
    return missed


def main() -> int:
    harness, peer_python, traces, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4])
    if not traces.is_dir():
        print(f"skipped: there is no {traces}")
        return 0
    folder.mkdir(parents=True, exist_ok=True)
    missed = beside_the_peer(harness, peer_python, traces / "large-v100.json.gz", folder)
    print(f"{'trace':28}    MB  steps  CPU s  peak MB")
    for name in ("large-v100.json.gz", "timesformer-h100.json.gz"):
        missed += at_a_gigabyte(harness, traces / name, folder)
    for target in missed:
        print(f"MISSED: {target}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
