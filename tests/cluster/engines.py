"""`make test-cluster`: the launchers on real engines. It needs root, and talks only to its own hosts."""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cluster.ranks import check_dead_rank, check_ending, check_total, two_ranks
from probe.real_jobs import JOBS, QUIET, check_agreement
from support.jobs import job, start
from support.programs import HARNESS, ROOT, harness, json_lines, run, wait_until
from support.servers import reserved_port

ENDINGS = [None, signal.SIGINT, signal.SIGKILL]
TRAINER = ["reference_train", "train", "--model=LeNet", "--data=synthetic", "--batch_size=8", "--steps=40"]

# Stands in for ssh: starts the command in the second namespace under its own name, and outside the caller's
# process tree, by way of a server that is no descendant of the harness.
REMOTE_SHELL = """#!{python}
import socket, sys
words = [word for word in sys.argv[1:] if word != "-x"]
with socket.socket(socket.AF_UNIX) as server:
    server.connect("{folder}/remote.sock")
    server.sendall(" ".join(words[1:]).encode() + b"\\n")
    while data := server.recv(4096):
        sys.stdout.buffer.write(data)
"""
REMOTE_SERVER = """
import socket, subprocess, sys
socket.sethostname("second")
with socket.socket(socket.AF_UNIX) as server:
    server.bind(sys.argv[1])
    server.listen()
    while True:
        with server.accept()[0] as client, client.makefile() as lines:
            streams = {"stdin": subprocess.DEVNULL, "stdout": client, "stderr": client}
            subprocess.Popen(lines.readline(), shell=True, **streams)
"""


@pytest.fixture
def two_hosts(tmp_path_factory, monkeypatch):
    """Two joined network namespaces. Gives the harness's arguments, and how to start it in the first."""
    first, second = (f"benchmark-{os.getpid()}-{n}" for n in (1, 2))
    folder = tmp_path_factory.mktemp("hosts")
    for name in (first, second):
        run("ip", "netns", "add", name)
    run("ip", "-n", first, "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", second)
    for number, name in enumerate((first, second), 1):
        run("ip", "-n", name, "address", "add", f"10.77.0.{number}/24", "dev", "cable")
        for link in ("lo", "cable"):
            run("ip", "-n", name, "link", "set", link, "up")
    in_second = ["ip", "netns", "exec", second, "unshare", "--uts"]
    server = subprocess.Popen([*in_second, sys.executable, "-c", REMOTE_SERVER, folder / "remote.sock"])
    wait_until((folder / "remote.sock").exists)
    shell = folder / "remote-shell"
    shell.write_text(REMOTE_SHELL.format(python=sys.executable, folder=folder))
    shell.chmod(0o755)
    monkeypatch.setenv("OMPI_MCA_plm_rsh_agent", str(shell))
    for name, value in {"LAUNCHER": "ssh", "LAUNCHER_EXEC": str(shell), "IFACE": "cable"}.items():
        monkeypatch.setenv(f"HYDRA_{name}", value)

    def enter_first():
        with open(f"/run/netns/{first}") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0

    yield (
        two_ranks("N2C2", "--launcher", "mpirun", "--hosts", "10.77.0.1,10.77.0.2"),
        {"preexec_fn": enter_first},
    )
    server.kill()
    server.wait()
    for name in (first, second):
        run("ip", "netns", "delete", name)


@pytest.mark.parametrize("printing", [[0], [0, 1]])
def test_mpi_total_on_two_hosts(two_hosts, printing):
    check_total(two_hosts[0], printing, **two_hosts[1])


def test_mpi_trains_on_two_hosts(two_hosts):
    (record,) = json_lines(harness(*two_hosts[0], "--", *TRAINER, **two_hosts[1]).stdout)
    assert (record["device_num"], record["device"]["count"]) == ("N2C2", 2)
    assert record["metrics"]["communication_ms"] > 0


def test_mpi_names_the_dead_ranks_host(two_hosts):
    assert check_dead_rank(two_hosts[0], **two_hosts[1])["failure"]["host"] in ("second", "10.77.0.2")


@pytest.mark.parametrize("ending", ENDINGS)
def test_mpi_ends_on_both_hosts(two_hosts, ending):
    check_ending(two_hosts[0], ending, **two_hosts[1])


SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
KillWait=3
GresTypes=gpu
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4
NodeName=cards NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[3]} CPUs=4 Gres=gpu:8
PartitionName=all Nodes=one,two Default=YES State=UP
PartitionName=gpu Nodes=cards State=UP
"""


@pytest.fixture(scope="module")
def slurm_cluster(tmp_path_factory):
    """A controller and three node daemons on loopback. One has eight GPUs, which are copies of /dev/null."""
    folder = tmp_path_factory.mktemp("slurm")
    conf = folder / "slurm.conf"
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(reserved_port()) for _ in range(4)]
        conf.write_text(SLURM_CONF.format(folder=folder, ports=ports))
    for card in range(8):
        os.mknod(folder / f"nvidia{card}", stat.S_IFCHR | 0o666, os.stat(os.devnull).st_rdev)
    (folder / "gres.conf").write_text(f"NodeName=cards Name=gpu File={folder}/nvidia[0-7]\n")
    (folder / "key").write_bytes(os.urandom(128))
    files = [f"--{name}={folder}/{file}" for name, file in MUNGE_FILES.items()]
    env = {**os.environ, "SLURM_CONF": str(conf), "PATH": os.environ["PATH"] + ":/usr/sbin"}
    quietly = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    daemons = [subprocess.Popen(["munged", "--foreground", "--force", *files], **quietly)]
    try:
        wait_until((folder / "munge.sock").exists)
        for argv in (
            ["slurmctld", "-D"],
            *(["slurmd", "-D", "-N", name] for name in ("one", "two", "cards")),
        ):
            daemons.append(subprocess.Popen(argv, **quietly))
        wait_until(lambda: run("sinfo", "-hNo", "%t", env=env, code=None).stdout.split() == ["idle"] * 3)
        yield conf
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


MUNGE_FILES = {
    "socket": "munge.sock",
    "key-file": "key",
    "pid-file": "munge.pid",
    "seed-file": "seed",
    "log-file": "munge.log",
}


@pytest.fixture
def slurm(slurm_cluster, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", str(slurm_cluster))
    yield two_ranks("N1C2", "--launcher", "slurm")
    wait_until(lambda: not run("squeue", "-h").stdout)


@pytest.mark.parametrize("printing", [[0], [0, 1]])
def test_slurm_total(slurm, printing):
    check_total(slurm, printing)


def test_slurm_trains_inside_an_allocation(slurm):
    done = run("salloc", "-n2", "-N1", HARNESS, *slurm, "--", *TRAINER)
    assert json_lines(done.stdout)[0]["device"]["count"] == 2


EIGHT_GPUS = ["salloc", "-p", "gpu", "-n4", "--gres=gpu:8"]


@pytest.mark.parametrize(
    ("allocation", "devices", "flags", "seen"),
    [
        (EIGHT_GPUS, "N1C1", [], "0"),
        (EIGHT_GPUS, "N1C2", [], "0,1"),
        (EIGHT_GPUS, "N1C1", ["--gpus", "5"], "5"),
        (EIGHT_GPUS, "N1C1", ["--device", "cpu"], ""),
        ([], "N1C2", ["--launcher-args", "-p gpu"], "0,1"),
        ([], "N1C1", ["--launcher-args", "-p gpu --gpus=4"], "0"),
        ([], "N1C1", ["--launcher-args", "-p gpu", "--device", "cpu"], ""),
        ([], "N1C1", [], "unset"),
    ],
)
def test_slurm_gives_a_run_its_gpus_and_no_more(slurm, allocation, devices, flags, seen):
    command = job("open('seen', 'w').write(os.getenv('CUDA_VISIBLE_DEVICES', 'unset')); steps(30)")
    run(*allocation, HARNESS, *two_ranks(devices, "--launcher", "slurm", *flags), "--", *command)
    assert Path("seen").read_text() == seen


@pytest.fixture
def mpich(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['MPICH']}/bin:{os.environ['PATH']}")
    return two_ranks("N1C2", "--launcher", "mpirun")


@pytest.fixture(scope="module")
def mpich_trainer(tmp_path_factory):
    """The trainer's command, with its MPI module built against MPICH."""
    folder, prefix = tmp_path_factory.mktemp("mpich"), os.environ["MPICH"]
    flags = [f"-I{ROOT}", f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi"]
    source = ROOT / "trainer/mpi/mpi_module.c"
    run("cc", "-shared", "-fPIC", "-o", folder / "reference_train_mpi.so", source, *flags)
    return [shutil.copy(HARNESS.with_name(TRAINER[0]), folder), *TRAINER[1:]]


def test_mpich_on_one_machine(mpich, mpich_trainer):
    check_total(mpich, [0, 1])
    assert json_lines(harness(*mpich, "--", *mpich_trainer).stdout)[0]["metrics"]["communication_ms"] > 0


@pytest.mark.parametrize("ending", ENDINGS)
def test_mpich_ends_on_both_hosts(mpich, two_hosts, ending):
    check_ending(two_hosts[0], ending, **two_hosts[1])


def test_mpich_on_two_hosts(mpich, two_hosts):
    check_total(two_hosts[0], [0, 1], **two_hosts[1])


def test_mpich_under_slurm(mpich, mpich_trainer, slurm):
    assert json_lines(harness(*slurm, "--", *mpich_trainer).stdout)[0]["metrics"]["communication_ms"] > 0
    command = job("assert 'SLURM_STEP_ID' not in os.environ; steps(30)")
    run("salloc", "-N2", HARNESS, *mpich, "--", *command)


def test_slurm_names_the_dead_rank(slurm):
    assert check_dead_rank(slurm)["failure"]["host"] in ("one", "two")


@pytest.mark.parametrize("ending", ENDINGS)
def test_slurm_ends_the_job(slurm, ending):
    check_ending(slurm, ending)


def test_slurms_queue_counts_against_no_limit(slurm):
    blocker = subprocess.Popen(["srun", "-N2", "--exclusive", "sleep", "300"])
    wait_until(lambda: run("squeue", "-ho", "%T").stdout.strip() == "RUNNING")
    running = start(*slurm, "--timeout", "5", "--stall-timeout", "5", "--", *job("steps(30)"))
    wait_until(lambda: "PENDING" in run("squeue", "-ho", "%T").stdout)
    time.sleep(6)
    blocker.terminate()
    blocker.wait()
    (record,) = json_lines(running.communicate(timeout=120)[0])
    assert record["stop_reason"] == "finished"
    assert record["resources"]["queue_seconds"] > 6


def test_a_suite_runs_on_two_nodes_at_once_into_one_history(slurm):
    # Neither ends before the other has begun.
    command = job(
        "note_pid(os.environ['SLURMD_NODENAME']); wait_for('one.pid'); wait_for('two.pid'); steps(30)"
    )
    entries = [{"name": name, "command": command} for name in "abc"]
    Path("suite.yaml").write_text(
        json.dumps({"launcher": "slurm", "parallel": 2, "timeout": 60, "benchmarks": entries})
    )
    harness("suite", "suite.yaml")
    records = json_lines(harness("history", "export").stdout)
    assert [(record["stop_reason"], record["ips"]) for record in records] == [("finished", 100)] * 3


GLOO = """
import os, signal, sys, time, torch
from torch import distributed
distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256))
for step in range(1, 41):
    begun = time.perf_counter()
    loss = model(torch.randn(8, 256)).square().mean()
    loss.backward()
    if sys.argv[1] == "die" and step == 20 and distributed.get_rank() == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    cost = time.perf_counter() - begun
    if sys.argv[1] == "all" or distributed.get_rank() == 0:
        line = f"[Train][Epoch 1/1][Iter: {step}/40] loss: {loss:.5f}, batch_cost: {cost:.6f}s"
        sys.stdout.write(f"{line}, ips: {8 / cost:.3f} samples/s\\n")
distributed.destroy_process_group()
"""


def under_torchrun(mode, code=0):
    Path("ddp.py").write_text(GLOO)
    arguments = [
        *two_ranks("N1C2", "--launcher", "torchrun"),
        "--",
        os.environ["TORCH_PYTHON"],
        "ddp.py",
        mode,
    ]
    return json_lines(harness(*arguments, code=code, env={"GLOO_SOCKET_IFNAME": "lo"}).stdout)[0]


@pytest.mark.parametrize(("mode", "readings"), [("first", 40), ("all", 80)])
def test_torchrun_with_gloo(mode, readings):
    record = under_torchrun(mode)
    assert (record["readings"]["count"], record["steady"]["count"], record["steady"]["cards"]) == (
        readings,
        40,
        2,
    )


def test_torchrun_names_the_dead_rank():
    assert under_torchrun("die", code=1)["failure"]["rank"] == 1


def probed_ranks(arguments, interface, launcher=(), **options):
    """DDP with slow data on rank 1. Only the config's variables reach another machine."""
    variables = {
        **QUIET,
        "GLOO_SOCKET_IFNAME": interface,
        "SLOW_RANK": 1,
        "MEETING_PLACE": f"file://{Path.cwd()}/meeting",
    }
    command = [*launcher, "env", *(f"{name}={value}" for name, value in variables.items())]
    command += [os.environ["TORCH_PYTHON"], JOBS / "ranks.py", "ddp"]
    (record,) = json_lines(harness(*arguments, "--", *command, **options).stdout)
    check_agreement(record)
    assert (record["slow_rank"], record["device"]["count"]) == (1, 2)
    assert record["environment"]["framework"].startswith("torch 2.")
    return record


def test_the_probe_on_two_hosts(two_hosts):
    record = probed_ranks(two_hosts[0], "cable", **two_hosts[1])
    assert [rank["host"] for rank in record["ranks"]] == [os.uname().nodename, "second"]
    assert not Path(os.environ["XDG_CACHE_HOME"], "benchmark_train/probe").exists()


def test_the_probe_on_two_hosts_under_mpich(two_hosts, mpich):
    assert probed_ranks(two_hosts[0], "cable", **two_hosts[1])["ranks"][1]["host"] == "second"


def test_the_probe_under_slurm(slurm):
    probed_ranks(slurm, "lo")


def test_the_probe_under_the_commands_own_srun(slurm):
    probed_ranks(["run"], "lo", launcher=["srun", "-N2", "-n2"])
