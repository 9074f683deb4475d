"""Each format against its own samples, and against other people's logs."""

import json

import pytest
import yaml

from parsers.logs import assert_holds, parse, warns
from support.programs import ROOT, SHARED, harness, json_lines, needs_shared

FORMATS = sorted((ROOT / "parsers" / "formats").glob("*.yaml"))


@pytest.mark.parametrize("path", FORMATS, ids=lambda path: path.stem)
def test_samples(path):
    samples = yaml.safe_load(path.read_text(encoding="utf-8"))["samples"]
    assert samples
    for sample in samples:
        assert "steady" in sample["expect"], "a sample must say what its readings mean"
        flags = ["--skip_steps", 0, *sample.get("flags", [])]
        recognised = parse(sample["log"], *flags)
        assert_holds(recognised, {"format": path.stem, "failure": None, **sample["expect"]})
        if "warns" in sample:
            assert warns(recognised, sample["warns"])
        else:
            assert recognised["warnings"] == []

        # Named as a file, the format has every one of its patterns compiled and checked.
        named = parse(sample["log"], "--format", path, *flags)
        assert named["readings"] == recognised["readings"]


@needs_shared
def test_real_logs():
    labels = [json.loads(line) for line in (SHARED / "logs" / "expected.jsonl").read_text().splitlines()]
    done = harness("parse", *(SHARED / "logs" / label["file"] for label in labels), code=1)
    for label, record in zip(labels, json_lines(done.stdout), strict=True):
        speed = label["speed"]
        cause = label["failure"] or (None if speed["count"] or record["steady"] else "no_readings")
        expected = {
            "format": label["format"],
            "readings": {key: speed[key] for key in ("count", "first", "last", "mean", "unit")},
            "last_loss": label["last_loss"],
            "failure": cause and {"cause": cause},
            "metrics": label.get("extra", {}),
        }
        assert_holds(record, expected, label["file"])
