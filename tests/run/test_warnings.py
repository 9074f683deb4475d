"""What is a warning, and which of the log's warnings outlive its speed."""

from pathlib import Path

from support.programs import harness


def test_regular_saves_are_in_the_summary_and_are_no_warning():
    seconds = [1.1 if step % 50 == 0 else 0.1 for step in range(1, 501)]
    lines = [
        f"epoch: 0, iter: {step}, loss: 1.0, batch_cost: {cost:.5f} s, ips: {64 / cost:.5f} images/s\n"
        for step, cost in enumerate(seconds, 1)
    ]
    Path("train.log").write_text("".join(lines))
    done = harness("parse", "train.log")
    output = done.stdout + done.stderr
    assert "one every 50 readings" in output and "included in the speed" in output
    assert "warning" not in output
