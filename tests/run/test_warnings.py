"""A healthy run has no warning."""

from pathlib import Path

from support.programs import harness, json_lines


def test_regular_saves_are_in_the_summary_and_are_no_warning():
    seconds = [1.1 if step % 50 == 0 else 0.1 for step in range(1, 501)]
    lines = [
        f"[Train][Epoch 1/1][Iter: {step}/500]loss: 1.0, batch_cost: {cost:.5f}s, reader_cost: 0.00100, "
        f"ips: {64 / cost:.5f} samples/s, eta: 0:00:10\n"
        for step, cost in enumerate(seconds, 1)
    ]
    Path("train.log").write_text("".join(lines))
    done = harness("parse", "train.log")
    assert "one every 50 readings, 1 s each, 16.7% of the time" in done.stderr
    assert json_lines(done.stdout)[0]["warnings"] == []
