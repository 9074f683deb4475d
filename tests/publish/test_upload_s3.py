"""S3's signature, checked by botocore, and its errors, answered with AWS's codes."""

import re

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.datasets import sha256
from support.servers import scripted
from support.uploads import make_record, store, upload

TOKEN = "FwoGZXIvYXdzE+/" * 200 + "=="
KEYS = {
    "AWS_ACCESS_KEY_ID": "test-key",
    "AWS_SECRET_ACCESS_KEY": "test/secret+key",
    "AWS_SESSION_TOKEN": TOKEN,
}
OK = (200, b"", {})


@pytest.fixture(autouse=True)
def two_nights(isolated):
    store(make_record(0), make_record(1))


def error(status, code, more="", headers=None):
    body = f"<?xml version='1.0'?>\n<Error><Code>{code}</Code><Message>It is so.</Message>{more}</Error>"
    return status, body.encode(), headers or {}


def test_the_signature_is_botocores_and_covers_the_port_and_the_token():
    with scripted(lambda request: OK) as server:
        assert upload(f"s3+{server.url}/perf/a=b%20c/%c3%a9?region=eu-west-3", env=KEYS).outcome == (2, 0)
    signer = S3SigV4Auth(Credentials(*KEYS.values()), "s3", "eu-west-3")
    for sent in server.requests:
        assert sent.headers.get_all("Host") == [server.url.removeprefix("http://")]
        assert sent.headers["X-Amz-Content-Sha256"] == sha256(sent.body)
        signed = {
            name: value for name, value in sent.headers.items() if re.match("(?i)x-amz|content-type", name)
        }
        request = AWSRequest("PUT", server.url + sent.path, signed, sent.body)
        request.context["timestamp"] = sent.headers["X-Amz-Date"]
        signature = signer.signature(
            signer.string_to_sign(request, signer.canonical_request(request)), request
        )
        assert sent.headers["Authorization"].endswith(f"x-amz-security-token, Signature={signature}")


@pytest.mark.parametrize(
    ("answer", "tried", "refused"),
    [
        (error(400, "ExpiredToken", f"<Token-0>{TOKEN}</Token-0>"), 1, 0),
        (error(400, "InvalidToken"), 1, 0),
        (error(404, "NoSuchBucket"), 1, 0),
        (error(400, "RequestTimeout"), 3, 0),
        (error(400, "EntityTooLarge"), 3, 2),
    ],
)
def test_a_run_is_refused_only_for_a_fault_of_its_own(answer, tried, refused):
    answers = [answer]
    with scripted(lambda request: answers[-1]) as server:
        done = upload(f"s3+{server.url}/perf", env=KEYS, code=4)
        assert (len(server.requests), done.line["refused"]) == (tried, refused)
        assert "It is so." in done.stderr and TOKEN[:15] not in done.stderr
        answers.append(OK)
        assert upload(f"s3+{server.url}/perf", "--skip-refused", env=KEYS).outcome == (2 - refused, 0)


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (error(301, "PermanentRedirect", headers={"x-amz-bucket-region": "eu-west-1"}), "?region=eu-west-1"),
        (error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"), "?region=eu-west-1"),
        (
            error(301, "PermanentRedirect", "<Endpoint>b.s3.example</Endpoint>"),
            "us-east-1 but at b.s3.example",
        ),
        (error(400, "IllegalLocationConstraintException"), "not in the region us-east-1"),
    ],
)
def test_a_wrong_region_is_called_so(answer, advice):
    with scripted(lambda request: answer) as server:
        done = upload(f"s3+{server.url}/perf", env=KEYS, code=4)
    assert advice in done.stderr and (len(server.requests), done.line["refused"]) == (1, 0)
