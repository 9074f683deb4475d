"""Times `parse` beside TensorBoard's own Python reader on a million scalars: `events.py HARNESS FOLDER`.

The file is written to FOLDER once, by TensorBoard's writer. The peer only decodes each event, with the loader
that EventAccumulator is built on, and does nothing with the values. It is slow, and is run once.
"""

import json
import statistics
import sys
import time
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from command_cost import cost_of

TAGS = ("train/loss", "train/learning_rate", "train/grad_norm", "train/accuracy")
STEPS = 250_000
STEP_SECONDS = 0.25
ROUNDS = 5
LEAST_RATIO = 20


def write_events(path: Path) -> None:
    partial = path.with_name("events.partial")
    with partial.open("wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(wall_time=1.7e9, file_version="brain.Event:2").SerializeToString())
        for step in range(1, STEPS + 1):
            for tag in TAGS:
                event = Event(wall_time=1.7e9 + step * STEP_SECONDS + step % 7 / 1000, step=step)
                event.summary.value.add(tag=tag, simple_value=1 + 1000 / step)
                writer.write(event.SerializeToString())
    partial.rename(path)


def main() -> int:
    harness, path = sys.argv[1], Path(sys.argv[2], "events.out.tfevents.1700000000.bench")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        write_events(path)

    runs = [cost_of(harness, "parse", path) for _ in range(ROUNDS + 1)][1:]
    record = json.loads(runs[0].output)
    if record["last_step"] != STEPS or abs(record["steady"]["value"] * STEP_SECONDS - 1) > 0.001:
        sys.exit(f"{path} is misread: {record['steady']}")
    start = time.perf_counter()
    scalars = sum(len(event.summary.value) for event in LegacyEventFileLoader(str(path)).Load())
    peer_seconds = time.perf_counter() - start
    if scalars != STEPS * len(TAGS):
        sys.exit(f"TensorBoard read {scalars} scalars")

    seconds = statistics.median(run.seconds for run in runs)
    print(
        f"{scalars:,} scalars ({path.stat().st_size / 1e6:.0f} MB): parse {seconds:.3f} s, "
        f"TensorBoard {peer_seconds:.1f} s, {peer_seconds / seconds:.0f} times as long"
    )
    if peer_seconds < LEAST_RATIO * seconds:
        print(f"MISSED: parse is less than {LEAST_RATIO} times as fast as TensorBoard's reader")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
