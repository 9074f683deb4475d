"""`make test-install`: each way to get the product, on bare Debian systems. Needs root and a package mirror.

It tests the last commit, which it clones; uncommitted changes are not in it. Those systems borrow PyTorch
from $TORCH_PYTHON, which must have the version of Debian's own Python.
"""

import functools
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from probe.real_jobs import JOBS, check_agreement
from support.programs import ROOT, json_lines, run

MAIN_JOB = "benchmark_train MobileNetV2 benchmark_train dynamic_bs8_fp32_DP_N1C1"
CLONE = "git clone -q file:///srv/origin.git benchmark_train && cd benchmark_train"
INSTALL = "apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y"

# The mounts are in a namespace of their own, so they end with the command.
ENTER = """
    root=$1 packages=$2; shift 2
    mount --bind "$root" "$root" && mount -t proc proc "$root/proc" &&
    mount --rbind /dev "$root/dev" && mount --rbind /sys "$root/sys" &&
    mount --bind -o ro "$packages" "$root/opt/torch" && exec chroot "$root" "$@"
"""


@functools.cache
def torch_packages():
    ask = "import sys, sysconfig; print(sys.implementation.cache_tag, sysconfig.get_path('purelib'))"
    version, folder = run(os.environ["TORCH_PYTHON"], "-c", ask).stdout.rstrip().split(" ", 1)
    assert run("/usr/bin/python3", "-c", ask).stdout.startswith(f"{version} "), "it is not Debian's Python"
    return folder


def shell(system, user, script, **options):
    """Runs the script as that user's login shell would."""
    enter = ["unshare", "--mount", "sh", "-c", ENTER, "-", system, torch_packages()]
    return run(*enter, "su", "--login", user, "--command", f"set -e; {script}", timeout=3600, **options)


def check_main_job(done):
    (record,) = json_lines(done.stdout)
    assert record["name"].endswith("_cls_MobileNetV2_bs8_fp32_SingleP_DP_N1C1")
    assert record["status"] == "ok" and record["ips"] > 0 and len(record["layers"]) > 50
    assert record["last_loss"] < 6  # it starts at log(1000) = 6.9
    return record


def check_in_an_empty_folder(system, command):
    record = check_main_job(shell(system, "user", f"mkdir empty; cd empty; {command}"))
    assert record["environment"]["settings"]["data"] == "idx"
    assert (system / "home/user/empty/benchmark_log/index" / f"{record['name']}_speed").exists()


def check_the_probe(system, program):
    """On a PyTorch job that prints nothing. It comes after the main job, which must do without Python."""
    shell(system, "root", f"test -x /usr/bin/python3 || {{ {INSTALL} --no-install-recommends python3; }}")
    shutil.copytree(JOBS, system / "srv/jobs")
    shell(system, "user", 'test "$(id -u)" != 0; test ! -e benchmark_train; test ! -e /root/benchmark_train')
    measure = f"PYTHONPATH=/opt/torch {program} run --profile -- python3 /srv/jobs/plain.py"
    (record,) = json_lines(shell(system, "user", f"mkdir probed; cd probed; {measure}").stdout)
    shutil.copy(system / "home/user/probed/truth.0.json", ".")
    check_agreement(record)
    assert "torch" in record["environment"]["packages"]
    assert record["profile"]["steps"] > 0 and record["efficiency"]["flops_per_step"] > 0


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """This machine's release, with nothing but git and make."""
    torch_packages()  # a wrong Python shows before the long wait
    system = tmp_path_factory.mktemp("bare")
    system.chmod(0o755)
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirror = os.environ.get("DEBIAN_MIRROR", "").split()
    run("debootstrap", "--variant=minbase", "--include=git,make", release, system, *mirror, timeout=3600)
    for name in ("hosts", "resolv.conf"):
        shutil.copy(f"/etc/{name}", system / "etc")
    (system / "opt/torch").mkdir()
    (system / "root").chmod(0o700)  # root's checkout is out of the user's sight
    run("git", "clone", "-q", "--bare", "--no-local", ROOT, system / "srv/origin.git")
    shell(system, "root", "useradd --create-home user; git config --system safe.directory /srv/origin.git")
    yield system
    shutil.rmtree(system)


def copy_of(system, destination):
    run("cp", "-a", system, destination)
    yield destination
    shutil.rmtree(destination)


@pytest.fixture
def fresh(bare, tmp_path):
    yield from copy_of(bare, tmp_path / "system")


@pytest.fixture(scope="module")
def built(bare, tmp_path_factory):
    """A system after the README's first command."""
    for system in copy_of(bare, tmp_path_factory.mktemp("built") / "system"):
        check_main_job(shell(system, "root", f"{CLONE}; make run"))
        yield system


def made_by(built, target, pattern):
    shell(built, "root", f"cd benchmark_train; make {target}")
    (package,) = built.glob(f"root/benchmark_train/build/{pattern}")
    return package


def print_the_count(output):
    print("", *re.findall(r"^\d+ passed.*", output, re.MULTILINE), sep="\n")


def test_the_readmes_two_commands(built):
    summary = shell(built, "root", "cd benchmark_train; make test").stdout
    assert "there is no ../shared" in summary
    assert shell(built, "root", "cd benchmark_train; git status --porcelain").stdout == ""
    print_the_count(summary)


def test_a_users_own_installation_outlives_the_checkout(built):
    shell(built, "user", f'{CLONE}; make -j"$(nproc)" install PREFIX="$HOME/my tools"; rm -rf "$PWD"')
    check_in_an_empty_folder(built, f'"$HOME/my tools/bin/"{MAIN_JOB}')
    check_the_probe(built, '"$HOME/my tools/bin/benchmark_train"')
    shell(built, "user", f'{CLONE}; make uninstall PREFIX="$HOME/my tools"')
    assert [path for path in (built / "home/user/my tools").rglob("*") if not path.is_dir()] == []


def test_the_debian_package(built, fresh):
    shutil.copy(made_by(built, "deb", "*.deb"), fresh / "tmp/package.deb")
    shell(fresh, "root", f"{INSTALL} /tmp/package.deb")
    check_in_an_empty_folder(fresh, MAIN_JOB)
    check_the_probe(fresh, "benchmark_train")
    shell(fresh, "root", "apt-get purge -y benchmark-train")
    assert list(fresh.glob("usr/**/benchmark?train*")) == []


def test_the_bundle_needs_no_package(built, fresh):
    shutil.copy(made_by(built, "dist", "*.tar.gz"), fresh / "tmp/bundle.tar.gz")
    data = Path("usr/share/datasets")
    shutil.copytree(built / data, fresh / data)
    shell(fresh, "user", "tar xf /tmp/bundle.tar.gz; mv benchmark_train-* '别 处'")
    check_in_an_empty_folder(fresh, f"'../别 处/bin/'{MAIN_JOB}")
    check_the_probe(fresh, "'../别 处/bin/benchmark_train'")


def test_clang_builds_it_without_a_warning(built):
    clang = "CC=clang VARIANT_FLAGS=-Werror BUILD=build/clang BIN=build/clang/bin"
    shell(built, "root", "cd benchmark_train; sh scripts/install-packages.sh clang")
    print_the_count(shell(built, "root", f"cd benchmark_train; make {clang} test").stdout)
