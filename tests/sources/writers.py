"""Made-up files in the shapes that the real writers give. Stand-in jobs import this too."""

import json
import struct
from pathlib import Path

START = 1_700_000_000


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    """A protocol buffer's field: an integer, or bytes."""
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


def crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def checked(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[crc & 255 ^ byte] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def simple(value):
    return b"\x15" + struct.pack("<f", value)


def tensor(value):
    """As TensorFlow 2 writes a scalar."""
    return field(8, field(1, 1) + field(2, b"") + field(4, struct.pack("<f", value)))


def double_tensor(value):
    """As PyTorch does with new_style and double_precision."""
    return field(8, field(1, 2) + field(6, struct.pack("<d", value)))


def event(seconds, step, tag, value, form=simple):
    summary = field(1, field(1, tag.encode()) + form(value))
    return b"\x09" + struct.pack("<d", START + seconds) + field(2, step) + field(5, summary)


def opening(seconds=0):
    return b"\x09" + struct.pack("<d", START + seconds) + field(3, b"brain.Event:2")


def framed(events):
    return b"".join(checked(struct.pack("<Q", len(one))) + checked(one) for one in events)


def loss_at(step):
    return round(3 - step / 1000, 4)


def events(steps=range(10, 410, 10), pace=0.5, start=0, tag="train/loss", form=simple):
    """An event file that opens at `start` and takes `pace` seconds a step."""
    rows = [event(start + (step - steps[0] + 10) * pace, step, tag, loss_at(step), form) for step in steps]
    return framed([opening(start), *rows])


def rows(count=40, pace=0.5):
    return [{"step": n, "loss": loss_at(n), "elapsed": n * pace} for n in range(10, 10 * count + 1, 10)]


def as_lines(objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def as_table(objects, separator=","):
    lines = [objects[0].keys(), *(one.values() for one in objects)]
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


def metric_lines(pace=0.5):
    return "".join(f"{int((START + n * pace) * 1000)} {loss_at(n)} {n}\n" for n in range(10, 410, 10))


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_mlflow_run(folder, pace=0.5, status=3):
    write(f"{folder}/meta.yaml", f"run_name: mink\nstatus: {status}\n")
    write(f"{folder}/params/optimizer", "sgd")
    write(f"{folder}/params/epoch", "7")
    write(f"{folder}/metrics/train/loss", metric_lines(pace))
    write(f"{folder}/metrics/val_acc", f"{(START + 900) * 1000} 0.75 0 digits 3fa9c1\n")


def stream(text, name="stdout"):
    return {"name": name, "output_type": "stream", "text": text.splitlines(keepends=True)}


def shown(kind, content):
    return {"output_type": "display_data", "data": {"text/plain": ["<an object>"], kind: content}}


def trainer_html(bar, steps=(200, 400)):
    table = "".join(f"<tr>\n<td>{step}</td>\n<td>{loss_at(step)}</td>\n<td>2.9</td>\n</tr>" for step in steps)
    heads = "<tr><th>Step</th><th>Training Loss</th><th>Validation Loss</th></tr>"
    return shown(
        "text/html", f"<div><progress value='1'></progress>\n{bar}</div><table>{heads}{table}</table>"
    )


def notebook(*cells, widgets=None):
    """Each cell is a list of outputs."""
    metadata = {"widgets": {"application/vnd.jupyter.widget-state+json": widgets}} if widgets else {}
    listed = [{"cell_type": "code", "outputs": outputs, "source": ["# 99 it/s"]} for outputs in cells]
    return json.dumps({"cells": listed, "metadata": metadata, "nbformat": 4}, indent=1)


def step_lines(pace=0.5, count=20):
    return "".join(f"step {n} loss {loss_at(n)} step_time {pace:.3f} s\n" for n in range(1, count + 1))


def wrapped_logs(count=40):
    """Lines with no clock of their own, as three kinds of collector save them."""
    lines = [(row["elapsed"] + 0.25, f"step {row['step']} loss {row['loss']}") for row in rows(count)]

    def clock(seconds):
        return f"10:{seconds // 60:02.0f}:{seconds % 60:06.3f}"

    docker = [
        {"log": f"{line}\n", "stream": "stdout", "time": f"2025-03-04T{clock(at)}Z"} for at, line in lines
    ]
    kaggle = [{"stream_name": "stdout", "time": at, "data": f"{line}\n"} for at, line in lines]
    logger = [{"asctime": f"2025-03-04 {clock(at)}".replace(".", ","), "message": line} for at, line in lines]
    listed = "[" + "\n,".join(map(json.dumps, kaggle)) + "\n]"
    return {"docker": as_lines(docker), "kaggle": listed, "logger": as_lines(logger)}


def bar_widget(label, state):
    """The output that shows a tqdm widget, and its saved state."""
    widgets = {
        "box": {"state": {"children": ["IPY_MODEL_left", "IPY_MODEL_bar", "IPY_MODEL_right"]}},
        "left": {"state": {"value": label}},
        "bar": {"state": {"value": 100}},
        "right": {"state": {"value": state}},
    }
    return shown("application/vnd.jupyter.widget-view+json", {"model_id": "box"}), widgets
