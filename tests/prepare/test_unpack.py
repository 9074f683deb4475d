"""Manifests, archives and the cache, from local files."""

import bz2
import gzip
import io
import lzma
import os
import re
import resource
import shutil
import signal
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.datasets import cached_sets, contents, local_source, prepare, sha256, tar_bytes, write_manifest
from support.programs import ROOT, harness, json_lines, require_tool

FILES = {"top/list.txt": b"a.jpg 0\n", "top/images/a.jpg": bytes(range(256)) * 40, "top/图 片/b": b""}
TAR = tar_bytes(FILES.items())


def zstd(data):
    return subprocess.run([require_tool("zstd")], input=data, capture_output=True, check=True).stdout


def zip_bytes(entries):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return out.getvalue()


COMPRESSORS = {".gz": gzip.compress, ".xz": lzma.compress, ".bz2": bz2.compress, ".zst": zstd}


@pytest.mark.parametrize("ending", ["", *COMPRESSORS])
def test_tar_archives(ending):
    source = local_source(f"data.tar{ending}", COMPRESSORS.get(ending, bytes)(TAR))
    assert contents(prepare(write_manifest(source)).folder) == FILES


def test_zip_archive():
    assert contents(prepare(write_manifest(local_source("d.ZIP", zip_bytes(FILES.items())))).folder) == FILES


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_a_compressed_file_is_checked_by_its_content(ending):
    Path(f"labels{ending}").write_bytes(COMPRESSORS[ending](b"0 1 2"))
    source = {"sources": f"labels{ending}", "unpacked_sha256": sha256(b"0 1 2").upper()}
    assert contents(prepare(write_manifest(source)).folder) == {"labels": b"0 1 2"}
    refusal = prepare(write_manifest({**source, "unpacked_sha256": sha256(b"other")}), code=1)
    assert f"SHA-256 is {sha256(b'0 1 2')}, not {sha256(b'other')}" in refusal.stderr


def test_other_files_are_copied_even_if_they_are_archives_inside():
    arrays = zip_bytes([("x.npy", b"1")])
    manifest = write_manifest(
        local_source("t.npz", arrays), local_source("w.gz", b"raw", unpack="copy", to="a/b")
    )
    assert contents(prepare(manifest).folder) == {"t.npz": arrays, "a/b/w.gz": b"raw"}


def test_from_to_rename_and_links():
    more = local_source("more.tar", tar_bytes([("./images/c.jpg", b"c")]), to="set")
    manifest = write_manifest(
        local_source("data.tar", TAR, to="set", **{"from": "top"}),
        more,
        rename={"set/list.txt": "set/val.txt", "set/图 片": "other/"},
        links={"set/train.txt": "set/val.txt", "pictures": "set/images"},
    )
    folder = prepare(manifest).folder.rename("moved")
    images = {"a.jpg": FILES["top/images/a.jpg"], "c.jpg": b"c"}
    assert contents(folder / "pictures") == contents(folder / "set/images") == images
    assert (folder / "set/train.txt").read_bytes() == b"a.jpg 0\n"
    assert sorted(os.listdir(folder / "set")) == ["images", "train.txt", "val.txt"]
    assert os.listdir(folder / "other") == ["b"]


def test_inner_links_and_names_in_any_encoding_are_kept():
    gbk = os.fsdecode("图片".encode("gbk"))
    entries = [
        (gbk, b"g"),
        ("a/f", b"x"),
        ("b/soft", tarfile.SYMTYPE, "../a/f"),
        ("hard", tarfile.LNKTYPE, "a/f"),
    ]
    manifest = write_manifest(local_source("data.tar", tar_bytes(entries)))
    assert contents(prepare(manifest).folder) == {gbk: b"g", "a/f": b"x", "b/soft": b"x", "hard": b"x"}
    assert prepare(manifest).stderr == ""


def escapes(outside):
    link, climb = tarfile.SYMTYPE, "../" * 30 + str(outside)[1:]
    return [
        tar_bytes([(f"{climb}/planted", b"x")]),
        tar_bytes([(f"{outside}/planted", b"x")]),
        zip_bytes([(f"{climb}/planted", b"x")]),
        tar_bytes([("door", link, str(outside)), ("door/planted", b"x")]),
        tar_bytes([("door", link, climb), ("door/planted", b"x")]),
        tar_bytes([("here", link, "."), ("up", link, "here/.."), ("up/planted", b"x")]),
        tar_bytes([("here", link, "."), ("here/up", link, ".."), ("up/planted", b"x")]),
        tar_bytes([("twin", tarfile.LNKTYPE, f"{outside}/mine"), ("twin", b"x")]),
        tar_bytes([("pipe", tarfile.FIFOTYPE, "")]),
    ]


def test_no_entry_lands_outside(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "mine").write_bytes(b"mine")
    for archive in escapes(outside):
        prepare(write_manifest(local_source("data.tar", archive)), code=1)
        assert contents(outside) == {"mine": b"mine"}
        assert not cached_sets() and not list(Path(os.environ["XDG_CACHE_HOME"]).rglob("planted"))


def test_a_later_file_is_not_written_through_a_link_of_an_earlier_one():
    first = local_source("a.tar", tar_bytes([("top/up", tarfile.SYMTYPE, "..")]), **{"from": "top"})
    refusal = prepare(write_manifest(first, local_source("planted", b"x", to="up/inner")), code=1)
    assert "it is a link or a file" in refusal.stderr


@pytest.mark.parametrize(
    ("name", "data", "keys", "cause"),
    [
        ("cut.tar", TAR[:5000], {}, "runcated"),
        ("cut.gz", gzip.compress(os.urandom(9000))[:4000], {}, "runcated"),
        ("bad.zip", zip_bytes([("f", b"payload")]).replace(b"payload", b"PAYLOAD"), {}, "CRC"),
        ("page.tar", b"<html>Sign in</html>" * 99, {}, "cannot unpack"),
        ("page.gz", b"<html>Sign in</html>", {}, "not compressed"),
        ("empty.tar", b"", {}, "it is empty"),
        ("bomb.gz", gzip.compress(bytes(1 << 22)), {"unpacked_size": 1000}, "unpacked_size of 1000 bytes"),
        ("big.tar", TAR, {"unpacked_size": 10000}, "unpacked_size of 10000 bytes"),
        ("huge.tar", TAR, {"unpacked_size": 1 << 62}, "free space"),
        ("data.tar", TAR, {"from": "tpo"}, "there is no tpo in what was unpacked, which holds: top"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_leaves_no_data_set(name, data, keys, cause):
    assert cause in prepare(write_manifest(local_source(name, data, **keys)), code=1).stderr
    assert not cached_sets()


def test_a_write_that_fails_leaves_no_data_set_and_the_next_try_succeeds():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    manifest = write_manifest(local_source("data.tar", TAR))
    message = prepare(manifest, code=1, preexec_fn=limit_file_size).stderr
    assert "File too large" in message and os.environ["XDG_CACHE_HOME"] in message
    assert not cached_sets()
    assert contents(prepare(manifest).folder) == FILES


def test_sources_are_tried_in_order_and_relative_to_the_manifest(tmp_path):
    Path("wrong.tar").write_bytes(tar_bytes([("x", b"")]))
    source = {**local_source("right.tar", TAR), "sources": ["absent.tar", "wrong.tar", "right.tar"]}
    done = prepare(tmp_path / write_manifest(source), cwd="/")
    assert contents(done.folder) == FILES and "wrong.tar: its SHA-256 is" in done.stderr


def test_a_second_prepare_needs_no_source_and_says_nothing():
    manifest = write_manifest(local_source("data.tar", TAR))
    first = prepare(manifest)
    os.remove("data.tar")
    second = prepare(manifest)
    assert (second.folder, second.stderr) == (first.folder, "")


def test_the_cache_can_be_chosen_and_copied(tmp_path):
    manifest = write_manifest(local_source("weights", b"1234"))
    assert tmp_path / "a" in prepare(manifest, env={"BENCHMARK_TRAIN_CACHE": "a"}).folder.parents
    shutil.copytree("a", "b", copy_function=shutil.copy)
    copied = prepare(manifest, "--cache-dir", "b", env={"BENCHMARK_TRAIN_CACHE": "a"})
    assert tmp_path / "b" in copied.folder.parents and copied.stderr == ""


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda p: p.write_bytes(b"12"), lambda p: p.write_bytes(b"4321")]
)
def test_a_damaged_data_set_is_made_again_and_the_old_folder_kept(damage):
    manifest = write_manifest(local_source("weights", b"1234"))
    folder = prepare(manifest).folder
    (folder / "notes").write_bytes(b"mine")
    (folder / "weights").chmod(0o644)
    damage(folder / "weights")
    assert contents(prepare(manifest).folder) == {"weights": b"1234"}
    assert [path.read_bytes() for path in folder.parent.glob("*.damaged-*/notes")] == [b"mine"]


def test_a_folder_in_the_cache_that_is_not_ours_is_refused():
    manifest = write_manifest(local_source("weights", b"1234"))
    folder = prepare(manifest).folder
    (folder / ".prepared.json").unlink()
    assert "was not made by prepare" in prepare(manifest, code=1).stderr
    assert contents(folder) == {"weights": b"1234"}


def test_an_unknown_sum_is_pinned_on_first_use():
    manifest = write_manifest(local_source("weights", b"first", sha256="unknown"))
    assert "no SHA-256 is known for weights" in prepare(manifest).stderr
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    Path("weights").write_bytes(b"second")
    refusal = prepare(manifest, code=1).stderr
    assert f"not {sha256(b'first')} as pinned on first use" in refusal
    os.remove(refusal.split("remove ")[-1].strip())
    assert contents(prepare(manifest).folder) == {"weights": b"second"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("files:\n- source: a.tar", "set.yaml:2: .*did you mean 'sources'"),
        ("files:\n- sources: a.tar\n  sha256: abc", "set.yaml:3: sha256 must be 64"),
        ("files:\n- sources: ftp://host/a.tar", "set.yaml:2: source 1 is neither"),
        ("files:\n- sources: a.tar\n  to: ../up", "set.yaml:3: '../up' must be a relative path"),
        ("files:\n- sources: a.tar\nlinks: {/etc/x: a}", "set.yaml:3: '/etc/x' must be a relative path"),
        ("files:\n- sources: a.gz\n  name: a/b", "set.yaml:2: 'a/b' is not a file name"),
        ("files: []", "set.yaml:1: files must list"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_line(text, message):
    Path("set.yaml").write_text(text)
    assert re.search(message, prepare("set.yaml", code=2).stderr)


def test_every_shipped_manifest_loads_and_a_slip_gets_the_nearest():
    listed = json_lines(harness("prepare", "--list", "--json").stdout)
    assert [line["name"] for line in listed] == sorted(p.stem for p in ROOT.glob("prepare/datasets/*.yaml"))
    assert "did you mean 'fashion-mnist'" in prepare("fashion_mnist", code=2).stderr


@pytest.mark.skipif(not os.path.isdir("/usr/share/datasets/fashion-mnist"), reason="Debian's copy is missing")
def test_the_main_config_gets_fashion_mnist():
    folder = prepare(ROOT / "configs/MobileNetV2.txt", "benchmark_train", "--offline").folder
    assert (folder / "train-images-idx3-ubyte").stat().st_size == 16 + 60000 * 28 * 28
    assert set((folder / "t10k-labels-idx1-ubyte").read_bytes()[8:]) == set(range(10))


def test_another_mode_is_refused():
    assert (
        "benchmark_train" in prepare(ROOT / "configs/MobileNetV2.txt", "lite_train_lite_infer", code=2).stderr
    )
