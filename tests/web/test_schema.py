"""The API does what its OpenAPI document says, whatever it is sent. REMIT_TEST_EXAMPLES makes a longer search."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

EXAMPLES = os.environ.get("REMIT_TEST_EXAMPLES")


@pytest.mark.timeout(0 if EXAMPLES else 300)
async def test_schemathesis_finds_no_fault(lone_site, tmp_path):
    case = await lone_site.case.fill(lone_site.host)
    ids = {
        "runs": case.runs["signal"].id,
        "effects": await case.effect("outcome"),
        "tasks": case.tasks["blocked"].id,
        "board": case.board["verdict"],
    }
    # Real ids, so that bodies get past "not found".
    (tmp_path / "schemathesis.toml").write_text(
        "".join(
            f'[[operations]]\ninclude-path-regex = "^/api/{name}/"\nparameters = {{ "path.id" = {json.dumps(id)} }}\n'
            for name, id in ids.items()
        )
    )
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{lone_site.url}/api/openapi.json"),
        *("--header", f"Authorization: Bearer {lone_site.tokens['operator']}", "--header", "Accept: application/json"),
        *("--seed", "1", "--max-examples", EXAMPLES or "10", "--phases", "coverage,fuzzing"),
        # A schema cannot say that an input fits its workflow, or that a cursor is one.
        *("--checks", "all", "--exclude-checks", "positive_data_acceptance", "--suppress-health-check", "all"),
        *("--request-timeout", "90", "--no-color", "--generation-database", "none"),
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    said = (await process.communicate())[0].decode()
    assert process.returncode == 0, said
