"""`make test-install`: each way to get the product, on bare Debian systems. Needs root and a package mirror.

It tests the last commit, which it clones; uncommitted changes are not in it.
"""

import os
import platform
import shutil
from pathlib import Path

import pytest

from support.programs import ROOT, json_lines, run

MAIN_JOB = "benchmark_train MobileNetV2 benchmark_train dynamic_bs8_fp32_DP_N1C1"
CLONE = "git clone -q file:///srv/origin.git benchmark_train && cd benchmark_train"

# The mounts are in a namespace of their own, so they end with the command.
ENTER = """
    root=$1; shift
    mount --bind "$root" "$root" && mount -t proc proc "$root/proc" &&
    mount --rbind /dev "$root/dev" && mount --rbind /sys "$root/sys" && exec chroot "$root" "$@"
"""


def shell(system, user, script, **options):
    """Runs the script as that user's login shell would."""
    login = ["su", "--login", user, "--command", f"set -e; {script}"]
    return run("unshare", "--mount", "sh", "-c", ENTER, "-", system, *login, timeout=3600, **options)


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


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """This machine's release, with nothing but git and make."""
    system = tmp_path_factory.mktemp("bare")
    system.chmod(0o755)
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirror = os.environ.get("DEBIAN_MIRROR", "").split()
    run("debootstrap", "--variant=minbase", "--include=git,make", release, system, *mirror, timeout=3600)
    for name in ("hosts", "resolv.conf"):
        shutil.copy(f"/etc/{name}", system / "etc")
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


def test_the_readmes_two_commands(built):
    summary = shell(built, "root", "cd benchmark_train; make test").stdout
    assert "there is no ../shared" in summary
    assert shell(built, "root", "cd benchmark_train; git status --porcelain").stdout == ""
    print(f"\n{summary.splitlines()[-1]}")


def test_a_users_own_installation_outlives_the_checkout(built):
    shell(built, "user", f'{CLONE}; make -j"$(nproc)" install PREFIX="$HOME/my tools"; rm -rf "$PWD"')
    check_in_an_empty_folder(built, f'"$HOME/my tools/bin/"{MAIN_JOB}')
    shell(built, "user", f'{CLONE}; make uninstall PREFIX="$HOME/my tools"')
    assert [path for path in (built / "home/user/my tools").rglob("*") if not path.is_dir()] == []


def test_the_debian_package(built, fresh):
    shutil.copy(made_by(built, "deb", "*.deb"), fresh / "tmp/package.deb")
    shell(fresh, "root", "apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y /tmp/package.deb")
    check_in_an_empty_folder(fresh, MAIN_JOB)
    shell(fresh, "root", "apt-get purge -y benchmark-train")
    assert list(fresh.glob("usr/**/benchmark?train*")) == []


def test_the_bundle_needs_no_package(built, fresh):
    shutil.copy(made_by(built, "dist", "*.tar.gz"), fresh / "tmp/bundle.tar.gz")
    data = Path("usr/share/datasets")
    shutil.copytree(built / data, fresh / data)
    shell(fresh, "user", "tar xf /tmp/bundle.tar.gz; mv benchmark_train-* '别 处'")
    check_in_an_empty_folder(fresh, f"'../别 处/bin/'{MAIN_JOB}")


def test_clang_builds_it_without_a_warning(built):
    clang = "CC=clang VARIANT_FLAGS=-Werror BUILD=build/clang BIN=build/clang/bin"
    shell(built, "root", "cd benchmark_train; sh scripts/install-packages.sh clang")
    print(f"\n{shell(built, 'root', f'cd benchmark_train; make {clang} test').stdout.splitlines()[-1]}")
