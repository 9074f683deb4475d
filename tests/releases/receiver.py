"""An upload target whose address is the same for every version, since it is reached through a proxy."""

import json

from support.programs import harness
from support.servers import scripted


def upload_and_list_run_ids():
    with scripted(lambda _: (200, b"", {})) as proxy:
        harness("upload", "http://metrics.invalid/runs", env={"http_proxy": proxy.url})
    return [json.loads(request.body)["run_id"] for request in proxy.requests]
