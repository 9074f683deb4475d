"""`make test-writers`: what the real writers leave, watched as it is written and parsed afterwards."""

import json
import os
from pathlib import Path

import pytest

from support.programs import harness, json_lines

OFFLINE = {"HF_HUB_OFFLINE": 1, "MLFLOW_DISABLE_TELEMETRY": "true", "OMP_NUM_THREADS": 1}
FORMATS = {
    "pytorch": "tensorboard",
    "tensorboardx": "tensorboard",
    "tensorflow": "tensorboard",
    "mlflow": "mlflow",
    "lightning": "tensorboard",
    "transformers": "tensorboard",
    "mmengine": "jsonl",
    "notebook": "notebook",
}


@pytest.mark.parametrize("writer", FORMATS)
def test_the_speed_is_the_one_that_the_job_timed(writer):
    command = [os.environ["WRITERS_PYTHON"], Path(__file__).with_name("real_jobs.py"), writer]
    watched = harness("run", "--no-probe", "--watch", "out", "--", *command, env=OFFLINE)
    truth = json.loads(Path("truth.json").read_text())
    ends = truth["ends"][10:]
    for done in (watched, harness("parse", "out")):
        (record,) = json_lines(done.stdout)
        assert (record["format"], record["steady"]["unit"]) == (FORMATS[writer], "steps/s")
        assert record["steady"]["value"] == pytest.approx((len(ends) - 1) / (ends[-1] - ends[0]), 0.1)
        assert record["last_loss"] == pytest.approx(truth["loss"])
