"""The API against its own OpenAPI spec, with requests made up by schemathesis."""

import re
import sys
from pathlib import Path

from support.homes import says
from support.servers import Server

# Left to itself it would only ever name debates that do not exist. It must not take ids from
# responses, though: a debate that it started may wait for a review, and its stream would not end.
_KNOWN_IDS = """
[dictionaries.ids]
values = ["{debate_id}"]

[parameters]
"path.debate_id" = {{ dictionary = "ids", probability = 0.6 }}

[phases.fuzzing.extra-data-sources]
responses = false
"""


def test_schemathesis_finds_no_server_error(web_home, home):
    (home.path / "config.toml").write_text((web_home.path / "config.toml").read_text())
    with Server(home) as server:
        path, _ = server.debate({"*": says("yes")}, agents=["claude", "codex"])
        debate_id = server.closed(path)["debate_id"]
        (home.user / "schemathesis.toml").write_text(_KNOWN_IDS.format(debate_id=debate_id))

        def fuzz(*options):
            report = home.debate(
                *("run", f"{server.url}/openapi.json", *options, "--seed", "1", "--no-color"),
                *("--max-examples", "15", "--phases", "examples,fuzzing"),
                *("--checks", "not_a_server_error,status_code_conformance"),
                *("--checks", "content_type_conformance,response_schema_conformance"),
                program=[Path(sys.executable).with_name("schemathesis")],
                env={"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"},
                timeout=600,
            ).out
            return int(re.search(r"Tested: (\d+)", report)[1])

        tested = fuzz("--exclude-method", "DELETE") + fuzz("--include-method", "DELETE")

        paths = server.http.get("/openapi.json").json()["paths"]
        assert tested == sum(map(len, paths.values()))
        assert server.http.get(path).status_code == 404
