"""Data sets in a checkout: links to the cache, beside what the user has there."""

import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml

from support.datasets import cached_sets, contents, local_source, prepare, tar_bytes, write_manifest
from support.programs import ROOT, SHARED, needs_shared, run


@pytest.fixture
def place():
    Path("checkout/dataset").mkdir(parents=True)
    return Path("checkout/dataset").absolute()


def variant(name, **keys):
    source = local_source(f"{name}.tar", tar_bytes([("coco/list.txt", name.encode()), ("README", b"theirs")]))
    return write_manifest(source, name=name, folder="dataset", **{"expect": "coco/list.txt", **keys})


def test_two_data_sets_take_turns_in_one_place(place):
    (place / "download.py").write_bytes(b"mine")
    for name in ("small", "large", "small"):
        assert prepare(variant(name), "--checkout", "checkout").folder == place
        assert contents(place) == {
            "coco/list.txt": name.encode(),
            "README": b"theirs",
            "download.py": b"mine",
        }


TRUE_DATA = {"ds/train/a": b"good", "ds/train/b": b"fine", "ds/list": b"a b", "ds/latest": b"a b"}


def shared_set():
    files = [(name, data) for name, data in TRUE_DATA.items() if name != "ds/latest"]
    archive = tar_bytes([*files, ("ds/latest", tarfile.SYMTYPE, "list")])
    for name in ("one", "two"):
        Path(name).mkdir()
    return write_manifest(local_source("ds.tar", archive), expect=["ds/train"])


@pytest.mark.parametrize(
    "change",
    [
        "rm -f ds/train/b",
        "rm -rf ds/train/",
        "mv ds/train/a ds/train/c",
        "sed -i s/good/evil/ ds/train/a",
        "ln -sfn train/a ds/latest",
    ],
)
def test_what_a_job_does_to_its_data_stays_in_its_checkout_until_the_next_prepare(change):
    manifest = shared_set()
    for name in ("one", "two"):
        prepare(manifest, "--checkout", name)
    os.remove("ds.tar")
    run("sh", "-c", f"{change}; echo mine >ds/notes", cwd="one")
    assert contents("two") == contents(prepare(manifest).folder) == TRUE_DATA
    assert prepare(manifest, "--checkout", "two").stderr == ""
    kept = re.search(r"old copy is in (.+), for", prepare(manifest, "--checkout", "one").stderr)[1]
    assert contents("one") == TRUE_DATA and Path(kept, "ds/notes").read_text() == "mine\n"


def test_what_a_checkout_adds_is_its_own_and_the_files_are_stored_once():
    manifest = shared_set()
    prepare(manifest, "--checkout", "one")
    Path("one/ds/train/index").write_bytes(b"mine")
    (prepare(manifest).folder / "ds/train/stray").touch()
    for name in ("one", "two"):
        prepare(manifest, "--checkout", name)
    assert (contents("one"), contents("two")) == ({**TRUE_DATA, "ds/train/index": b"mine"}, TRUE_DATA)
    assert Path("one/ds/train/a").samefile("two/ds/train/a")


@pytest.mark.parametrize("content", [b"evil", b"longer"])
def test_shared_files_are_read_only_and_one_that_is_overwritten_anyway_is_made_again(content):
    manifest = shared_set()
    for name in ("one", "two"):
        prepare(manifest, "--checkout", name)
    shared = Path("one/ds/train/a")
    assert not shared.stat().st_mode & 0o222
    shared.chmod(0o644)
    shared.write_bytes(content)
    assert "ds/train/a has changed" in prepare(manifest, "--checkout", "two").stderr
    prepare(manifest, "--checkout", "one")
    assert contents("one") == contents("two") == TRUE_DATA


def test_a_stamp_that_lists_only_the_top_is_completed_without_the_source():
    manifest = shared_set()
    folder = prepare(manifest).folder
    (folder / ".prepared.json").write_text('{"ds": {}}')
    os.remove("ds.tar")
    assert prepare(manifest, "--checkout", "one").stderr == ""
    assert contents("one") == TRUE_DATA
    (folder / "ds/train/a").unlink()
    assert "ds/train/a is missing" in prepare(manifest, code=1).stderr


def test_links_are_mended_after_the_cache_has_gone(place):
    prepare(variant("small"), "--checkout", "checkout", "--cache-dir", "old")
    shutil.rmtree("old")
    prepare(variant("small"), "--checkout", "checkout")
    assert (place / "coco/list.txt").read_bytes() == b"small"


@pytest.mark.parametrize("linked", [False, True])
def test_the_users_own_data_is_used_and_nothing_is_fetched(place, linked):
    own = Path("elsewhere/coco").absolute() if linked else place / "coco"
    own.mkdir(parents=True)
    (own / "list.txt").write_bytes(b"mine")
    if linked:
        (place / "coco").symlink_to(own)
    assert "prepare did not make it" in prepare(variant("small"), "--checkout", "checkout").stderr
    assert contents(place) == {"coco/list.txt": b"mine"} and not cached_sets()


@pytest.mark.parametrize("expect", [["coco/list.txt"], []])
def test_a_folder_in_the_way_is_refused(place, expect):
    (place / "coco").mkdir()
    (place / "coco/photo").write_bytes(b"mine")
    refusal = prepare(variant("small", expect=expect), "--checkout", "checkout", code=1)
    assert f"{place}/coco was not made by prepare" in refusal.stderr
    assert contents(place) == {"coco/photo": b"mine"}


def test_a_file_of_the_checkout_that_does_not_matter_is_kept(place):
    (place / "README").write_bytes(b"mine")
    assert "keeping" in prepare(variant("small"), "--checkout", "checkout").stderr
    assert contents(place) == {"coco/list.txt": b"small", "README": b"mine"}


def test_every_data_set_that_a_shipped_manifest_downloads_is_checked_or_comes_over_tls():
    for path in ROOT.glob("prepare/datasets/*.yaml"):
        for entry in yaml.safe_load(path.read_text())["files"]:
            assert "unpacked_sha256" in entry or entry["sources"].startswith("https://"), path


@needs_shared
@pytest.mark.parametrize(
    ("config", "archive", "unpacked", "wanted"),
    [
        (
            "PaddleClas/MobileNetV2_train_infer_python.txt",
            "ILSVRC2012_benchmark.tar",
            ["ILSVRC2012_benchmark/train_list.txt"],
            ["dataset/ILSVRC2012/train_list.txt"],
        ),
        (
            "PaddleClas/GeneralRecognitionV2_PPLCNetV2_base_train_infer_python.txt",
            "tipc_shitu_demo_data.tar",
            [f"tipc_shitu_demo_data/{name}" for name in ("demo_train.txt", "demo_test.txt", "demo_train/a")],
            ["dataset/Aliproduct/val_list.txt", "dataset/train_reg_all_data.txt", "dataset/demo_train/a"],
        ),
        (
            "PaddleSeg/fastscnn/train_infer_python.txt",
            "cityscapes_300imgs.tar.gz",
            ["cityscapes_300imgs/train.list"],
            ["test_tipc/data/cityscapes/train.list"],
        ),
    ],
)
def test_a_paddle_config_gets_upstreams_layout_from_a_mirror(tmp_path, config, archive, unpacked, wanted):
    Path(archive).write_bytes(tar_bytes((name, b"x") for name in unpacked))
    checkout = Path(config).parts[0]
    os.makedirs(f"{checkout}/test_tipc")
    flags = ["benchmark_train", "--mirror", tmp_path, "--offline"]
    prepare(SHARED / "tipc/configs" / config, *flags, cwd=checkout)
    assert [Path(checkout, name).read_bytes() for name in wanted] == [b"x"] * len(wanted)
