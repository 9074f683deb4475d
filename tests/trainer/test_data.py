"""What the trainer makes of IDX files and JPEG folders. Pillow is the reference for the pixels."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from trainer.trainer_runs import HEAD, losses, metrics, read_dump, settings, train, write_idx


def picture(height=8, width=8):
    """Smooth, and different in each channel and direction."""
    down, across = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    return Image.fromarray(np.uint8(255 * np.stack([down, across, 1 - down * across], -1)))


def loaded(head=HEAD, batch_size=1):
    train("--steps=1", f"--batch_size={batch_size}", "--dump=dump", data=".", head=head)
    return read_dump()


def test_synthetic_data_is_labelled():
    done = train("--steps=1")
    assert settings(done)["data"] == "synthetic" and "\nwarning: the data is synthetic" in done.stdout
    write_idx()
    done = train("--steps=1", data=".")
    assert settings(done)["data"] == "idx" and "synthetic" not in done.stdout


def test_idx_files_may_be_compressed_or_named_with_a_dot():
    write_idx()
    plain = losses(train("--steps=3", data="."))
    images = Path("train-images-idx3-ubyte")
    packed = gzip.compress(images.read_bytes())
    images.unlink()
    Path(f"{images}.gz").write_bytes(packed)
    Path("train-labels-idx1-ubyte").rename("train-labels.idx1-ubyte")
    assert losses(train("--steps=3", data=".")) == plain
    Path(f"{images}.gz").write_bytes(packed[:-9])
    assert "ubyte.gz: its compressed data is damaged" in train(data=".", code=2).stderr


def test_bad_idx_data_is_explained():
    assert "nowhere: not a folder" in train(data="nowhere", code=2).stderr
    assert "neither train-images-idx3-ubyte nor train_list.txt" in train(data=".", code=2).stderr
    write_idx(top_label=4)
    assert "sample 4 has label 4, but the model has 4 classes" in train(data=".", code=2).stderr
    write_idx(count=4)
    assert "more than the 4 samples" in train(data=".", code=2).stderr
    Path("train-labels-idx1-ubyte").unlink()
    assert "train-labels-idx1-ubyte: cannot open" in train(data=".", code=2).stderr
    images = Path("train-images-idx3-ubyte")
    images.write_bytes(images.read_bytes()[:-1])
    assert "promises 64 bytes of data, but it has 63" in train(data=".", code=2).stderr


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False), ("CMYK", False)]
)
def test_a_jpeg_gives_pillows_pixels(mode, progressive, channels):
    source = picture().convert(mode)
    if mode == "CMYK":
        source = Image.merge(mode, [*source.split()[:3], Image.new("L", (8, 8), 60)])
    source.save("a.jpg", quality=100, progressive=progressive, subsampling=0)
    Path("train_list.txt").write_text("a.jpg 2\n")
    dump = loaded(HEAD.replace("channels: 3", f"channels: {channels}"))
    expected = np.atleast_3d(Image.open("a.jpg").convert("RGB").convert("RGB" if channels == 3 else "L"))
    assert 255 * dump["images"][0] == pytest.approx(expected, abs=2)
    assert list(dump["labels"]) == [2]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "I;16"])
def test_a_png_named_jpeg_gives_pillows_pixels(mode, channels):
    source = picture().convert("L" if mode == "I;16" else mode)
    if "A" in mode:
        source.putalpha(40)
    stored = Image.fromarray(np.uint16(source) * 257) if mode == "I;16" else source
    stored.save("a.JPEG", "PNG", **({"transparency": 0} if mode == "P" else {}))
    Path("train_list.txt").write_text("a.JPEG 2\n")
    dump = loaded(HEAD.replace("channels: 3", f"channels: {channels}"))
    expected = np.atleast_3d(source.convert("RGB").convert("RGB" if channels == 3 else "L"))
    assert 255 * dump["images"][0] == pytest.approx(expected, abs=1.01)


@pytest.mark.parametrize("size", [(3, 5), (13, 11), (128, 64), (1, 1)])
def test_a_jpeg_of_any_size_is_resized(size):
    picture(*size).save("a.jpg", quality=100, subsampling=0)
    Path("train_list.txt").write_text("a.jpg 0")
    expected = np.array(Image.open("a.jpg").resize((8, 8), Image.BILINEAR))
    assert 255 * loaded()["images"][0] == pytest.approx(expected, abs=10)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_a_list_keeps_images_and_labels_together(encoding, end):
    Path("a b").mkdir()
    names = ["a b/猫 1.JPEG", "a b/2", str(Path("c.jpg").resolve())]
    for label, name in enumerate(names):
        Image.new("L", (8, 8), 100 * label).save(name, "JPEG")
    lines = [f"{names[0]} 0", "", f" {names[1]}\t1 ", f"{names[2]}  2"]
    Path("train_list.txt").write_bytes(end.join(lines).encode(encoding))
    dump = loaded(batch_size=3)
    assert sorted(dump["labels"]) == [0, 1, 2]
    assert 255 * dump["images"].mean((1, 2, 3)) == pytest.approx(100 * dump["labels"], abs=1)


def test_prefetching_repeats_a_run_and_survives_evaluation():
    for i in range(24):
        Image.new("RGB", (20, 12), [(200, i, 0), (0, 200, i), (i, 0, 200)][i % 3]).save(f"{i}.jpg")
    Path("train_list.txt").write_text("".join(f"{i}.jpg {i % 3}\n" for i in range(24)))
    Path("val_list.txt").write_text("0.jpg 0\n1.jpg 1\n2.jpg 2\n3.jpg 0\n4.jpg 0\n")
    by_epochs = train("--epochs=4", "--batch_size=4", "--threads=2", data=".")
    assert metrics(by_epochs)["validation_accuracy"] == 0.8
    assert losses(train("--steps=24", "--batch_size=4", "--threads=2", data=".")) == losses(by_epochs)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "cannot"),
        (lambda path: path.write_bytes(b""), "cannot decode: Empty input file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-400]), "cannot decode: Premature end"),
        (lambda path: picture().save(path, "GIF"), "cannot decode: Not a JPEG file"),
        (lambda path: (picture().save(path, "PNG"), os.truncate(path, 60)), "cannot decode: Premature end"),
    ],
)
def test_a_bad_image_is_named(damage, message):
    for name in ("good.jpg", "bad.jpg"):
        picture(200, 200).save(name)
    damage(Path("bad.jpg"))
    Path("train_list.txt").write_text("good.jpg 0\n\nbad.jpg 1\n")
    assert f"train_list.txt:3: ./bad.jpg: {message}" in train("--batch_size=1", data=".", code=1).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg 0\nb.jpg\n", "train_list.txt:2: expected an image's path and its label"),
        ("a.jpg 4\n", "train_list.txt:1: the label is 4, but the model has classes 0 to 3"),
        ("a.jpg -1\n", "the label is -1"),
        ("a.jpg 0\n\0b.jpg 1\n", "holds a NUL byte"),
        ("", "lists no images"),
    ],
)
def test_a_bad_list_is_explained(text, message):
    Path("train_list.txt").write_text(text)
    assert message in train(data=".", code=2).stderr
