"""A planted secret appears in no output, and credentials do not cross a network in the clear."""

import base64
import gzip
import json
import random
import re
import sqlite3
import string
from pathlib import Path

import pytest
import yaml

from support.datasets import contents, prepare, sha256, write_manifest
from support.programs import BIN, ROOT, harness, json_lines, run
from support.servers import HOST, scripted
from support.uploads import make_record, store, upload

STEPS = 'for i in 1 2 3 4 5 6 7 8 9; do echo "step $i loss 1.5 100 tokens/s"; done\n'
ORDINARY = "--max_tokens 512 --tokenizer gpt2 --pad_token pad"
S3_KEYS = {"AWS_ACCESS_KEY_ID": "madeupid", "AWS_SECRET_ACCESS_KEY": "madeupkey"}


def make_secrets(seed, count):
    choices = random.Random(seed).choices
    return ["".join(choices(string.ascii_letters + string.digits, k=22)) + "7q" for _ in range(count)]


def accept(_):
    return 200, b'{"experiment": {"experiment_id": "1"}, "run": {"info": {"run_id": "1"}}}', {}


def unpacked(path):
    data = path.read_bytes()
    for packed in re.findall(rb'type="application/gzip">([^<]*)<', data):
        data += gzip.decompress(base64.b64decode(packed))
    return data


def everything_published():
    """By its name, each thing that later commands print, write or send. They are not told any secret."""
    outputs = {}
    ids = [record["run_id"] for record in json_lines(harness("history", "export").stdout)]
    for command in [
        "history export",
        "history export --format csv",
        "history show *",
        "history show * --json",
        *(f"history show {run_id}" for run_id in ids),
        "history copy public",
        "check --json",
        "check --markdown public/summary.md --junit public/junit.xml",
        "report --output public/report.html",
        "compare benchmark_log",
        "compare benchmark_log --json",
    ]:
        done = harness(*command.split(), code=None)
        assert done.returncode != 2, done.stderr
        outputs[command] = (done.stdout + done.stderr).encode()
    outputs |= {str(path): unpacked(path) for path in Path("public").rglob("*") if path.is_file()}
    for scheme in ("http", "influxdb", "pushgateway", "mlflow", "s3+http"):
        with scripted(accept) as server:
            upload(server.url.replace("http", scheme) + "/x", env=S3_KEYS)
        outputs[scheme] = b"".join(request.path.encode() + request.body for request in server.requests)
    return outputs


def leaks(outputs, secrets):
    parts = [secret[at : at + 8].encode() for secret in secrets for at in range(len(secret) - 7)]
    return [name for name, data in outputs.items() if any(part in data for part in parts)]


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_secret_appears_in_no_output(seed):
    secrets = make_secrets(seed, 8)
    inherited, configured, flag, hydra, url, typed, script, swept = secrets
    # The exception is so long that it is shortened, and the cut falls within a secret.
    padding = "x" * random.Random(seed).randrange(265, 280)
    Path("job.sh").write_text(
        f'{STEPS}echo "got $DATA_TOKEN $HF_TOKEN $API_KEY" "$@" | tr = " "\n'
        'echo "Traceback (most recent call last):"\n'
        f'echo "ValueError: {padding} $DATA_TOKEN {"y" * 400} $HF_TOKEN $API_KEY $2"\nexit 1\n'
    )
    Path("net.yaml").write_text(
        f"command: sh job.sh --password {flag} {ORDINARY} a.b.api_key={hydra} --token {{token}}\n"
        f"env: {{HF_TOKEN: {configured}}}\nmatrix: {{token: {swept}}}\nname: net-{{token}}\n"
    )
    Path("suite.yaml").write_text(
        "benchmarks:\n  - net.yaml\n"
        f"  - {{name: typed, command: 'API_KEY={typed} sh job.sh --data https://bob:{url}@data.invalid/x'}}\n"
        f"  - {{name: script, command: [sh, -c, 'API_KEY={script} sh job.sh']}}\n"
    )
    nights = [harness("suite", "suite.yaml", env={"DATA_TOKEN": inherited}, code=1) for _ in range(2)]

    outputs = everything_published() | {"suite": "".join(n.stdout + n.stderr for n in nights).encode()}
    for path in Path("benchmark_log").rglob("*"):
        if path.is_file() and path.parts[1] not in ("train_log", "archive"):
            outputs[str(path)] = unpacked(path)
    assert leaks(outputs, secrets) == []
    assert all(b"got *** ***" in outputs[name] for name in ("s3+http", "public/report.html"))
    assert ORDINARY.encode() in outputs["s3+http"] and b"100 tokens/s" in outputs["s3+http"]
    raw = "".join(path.read_text() for path in Path("benchmark_log/train_log").iterdir())
    assert all(secret in raw for secret in secrets)
    assert configured in harness("suite", "suite.yaml", "--dry-run").stdout


def test_what_an_earlier_version_stored_is_masked_on_its_way_out():
    (secret,) = make_secrets(0, 1)
    Path("job.sh").write_text(f'{STEPS}echo "RuntimeError: no access for $2"; exit 1')
    harness("run", "--name=old", "--", "sh", "job.sh", "--token", secret, code=1)
    harness("history", "ignore", "old", "--reason", "the password=x")
    with sqlite3.connect("benchmark_log/history.sqlite") as history:
        history.execute("UPDATE records SET json = replace(json, '***', ?)", [secret])
        history.execute("UPDATE runs SET ignored = replace(ignored, '***', ?)", [secret])
    for path in Path("benchmark_log").glob("index/*"):
        path.write_text(path.read_text().replace("***", secret))
    for path in Path("benchmark_log/.masks").iterdir():
        path.unlink()
    assert secret.encode() in Path("benchmark_log/history.sqlite").read_bytes()
    outputs = everything_published()
    assert leaks(outputs, [secret]) == []
    assert harness("history", "export", "--log-dir=public").stdout.encode() == outputs["history export"]
    assert "is not empty" in harness("history", "copy", "benchmark_log", code=2).stderr


def test_an_import_stores_no_secret_and_nothing_twice():
    (secret,) = make_secrets(0, 1)
    record = {"name": "n", "ips": 1, "command": ["t", "--token", secret], "notes": [f"used {secret}"]}
    Path("runs.jsonl").write_text(json.dumps(record))
    for _ in range(2):
        harness("history", "import", "runs.jsonl")
    assert secret.encode() not in Path("benchmark_log/history.sqlite").read_bytes()
    assert [stored["notes"] for stored in json_lines(harness("history", "export").stdout)] == [["used ***"]]


def test_parse_ab_and_errors_show_no_secret():
    secrets = make_secrets(0, 2)
    env = {"HF_TOKEN": secrets[0]}
    Path("job.sh").write_text(STEPS * 5)
    Path("bad.sh").write_text('echo "OSError: $HF_TOKEN $2"; exit 1')
    # Around the figure, --explain cuts the line within the secrets.
    Path("a.log").write_text(
        "".join(
            f"{secrets[0]} {'x' * 78} step {n} loss 1.5 100 samples/s {'y' * 15} {secrets[0]}\n"
            for n in range(1, 9)
        )
        + f"Traceback (most recent call last):\nOSError: api_key={secrets[1]}\n"
    )
    good, bad = (f"sh {name}.sh --token {secrets[1]}" for name in ("job", "bad"))
    outputs = {}
    for argv in [
        ["parse", "a.log", "--explain"],
        ["ab", "--time=1", good, good],
        ["ab", "--time=1", "--json", good, good],
        ["ab", "--time=1", good, bad],
        ["ab", good, bad + " | cat"],
        ["run", "--", good],
        ["run", f"--set=password={secrets[1]}", "--", "true"],
        ["run", "--", f"./{secrets[0]}"],
    ]:
        done = harness(*argv, env=env, code=None)
        outputs[" ".join(argv)] = (done.stdout + done.stderr).encode()
    assert leaks(outputs, secrets) == []


def test_a_new_token_does_not_change_the_config_hash():
    Path("job.sh").write_text(STEPS)

    def config_hash(token, length):
        words = [f"KEY={token}", "sh", "job.sh", "--token", token, f"https://a:{token}@b.invalid", length]
        return json.loads(harness("run", "--name=m", "--", *words).stdout)["config_hash"]

    old, new = make_secrets(0, 2)
    assert config_hash(old, "--max_tokens=1") == config_hash(new, "--max_tokens=1")
    assert config_hash(old, "--max_tokens=1") != config_hash(old, "--max_tokens=2")


# The other host does not exist. A server on loopback plays the proxy, and so sees what would travel.
@pytest.mark.parametrize(
    ("url", "env"),
    [
        ("http://bob:madeup@other.invalid/x", {}),
        ("http://other.invalid/x?token=madeup", {}),
        ("http://localhost.other.invalid/x", {"BENCHMARK_UPLOAD_HEADER": "X-Key: madeup"}),
        ("influxdb://other.invalid/db", {"INFLUX_TOKEN": "madeup"}),
        ("s3+http://other.invalid/bucket", S3_KEYS),
    ],
)
def test_an_upload_sends_credentials_in_the_clear_only_when_told_to(url, env):
    store(make_record(0))
    with scripted(accept) as proxy:
        env = env | {"http_proxy": proxy.url}
        assert "--insecure-http" in upload(url, env=env, code=2).stderr
        assert not proxy.requests
        assert upload(url, "--insecure-http", env=env).outcome == (1, 0)
        upload(url, env=env | {"BENCHMARK_TRAIN_INSECURE_HTTP": "1"})
        assert upload("http://other.invalid/open?team=a", env={"http_proxy": proxy.url}).outcome == (1, 0)


def test_credentials_for_this_machine_do_not_go_through_a_proxy():
    store(make_record(0))
    with scripted(accept) as proxy, scripted(accept) as server:
        upload(server.url, env={"http_proxy": proxy.url, "BENCHMARK_UPLOAD_TOKEN": "madeup"})
    assert (len(proxy.requests), len(server.requests)) == (0, 1)


def test_a_download_sends_credentials_in_the_clear_only_when_told_to():
    def manifest(source):
        return write_manifest({"sources": [source], "sha256": sha256(b"data")})

    def redirect(request):
        query = "?sig=madeup" if "signed" in request.path else ""
        return 302, b"moved", {"Location": f"http://other.invalid/file{query}"}

    Path(".netrc").write_text(
        f"machine {HOST} login a password b\nmachine other.invalid login c password d\n"
    )
    with scripted(lambda _: (200, b"data", {})) as proxy, scripted(redirect) as local:
        env = {"http_proxy": proxy.url, "HOME": Path.cwd()}
        for source in ("http://bob:madeup@other.invalid/file", f"{local.url}/signed/file"):
            assert "--insecure-http" in prepare(manifest(source), env=env, code=1).stderr
        assert not proxy.requests
        moved = manifest(f"{local.url}/file")
        assert contents(prepare(moved, env=env).folder) == {"file": b"data"}
        prepare(moved, "--cache-dir=other", "--insecure-http", env=env | {"no_proxy": HOST})
    assert all("Authorization" in request.headers for request in local.requests)
    assert ["Authorization" in request.headers for request in proxy.requests] == [False, True]


@pytest.mark.parametrize("service", ["github-actions", "gitlab-ci"])
def test_the_ci_artifact_is_masked(service):
    (secret,) = make_secrets(0, 1)
    key = f"-----BEGIN PRIVATE KEY-----\nfirst\n{secret[::-1]}\n-----END PRIVATE KEY-----"
    Path("job.sh").write_text(f'{STEPS}echo "got $HF_TOKEN\n{key}\nOSError: no"; exit 1')
    Path("suite.yaml").write_text("benchmarks: [{command: sh job.sh}]")
    harness("suite", "suite.yaml", env={"HF_TOKEN": secret}, code=1)
    config = yaml.safe_load((ROOT / f"configs/ci/{service}.yml").read_text())
    if service == "gitlab-ci":
        script, (folder,) = (
            "\n".join(config["nightly"]["after_script"]),
            config["nightly"]["artifacts"]["paths"],
        )
    else:
        *_, masking, keeping = config["jobs"]["suite"]["steps"]
        script, folder = masking["run"], keeping["with"]["path"]
    Path("bin").symlink_to(BIN)
    run("sh", "-ec", script)
    kept = {path.name: unpacked(path) for path in Path(folder).rglob("*") if path.is_file()}
    assert leaks(kept, [secret, secret[::-1]]) == []
    assert "history.sqlite" in kept and sum(b"got ***" in data for data in kept.values()) == 2


def test_a_secret_that_a_log_names_once_is_known_where_an_exception_quotes_it():
    (secret,) = make_secrets(9, 1)
    Path("train.txt").write_text(
        f"Namespace(hub_token='{secret}')\nbad token: refused\n"
        f"Traceback (most recent call last):\nValueError: {secret} was refused\n"
    )
    for words in (["parse", "train.txt"], ["run", "--", "cat", "train.txt"]):
        done = harness(*words, code=1)
        assert secret not in done.stdout + done.stderr
        assert json_lines(done.stdout)[0]["failure"]["text"] == "ValueError: *** was refused"
