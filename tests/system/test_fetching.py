"""Real downloads into an empty cache. Other tests find their programs and model already there."""

import os
import subprocess

from durable_debate.system import hub
from durable_debate.system.programs import Program


async def test_a_program_is_fetched_with_its_progress_and_runs(tmp_path):
    progress = []

    program = await Program("bzip2", "bzip2 1.*").get(None, {}, tmp_path, progress.append)

    assert program.is_relative_to(tmp_path)
    assert subprocess.check_output([program], input=b"text").startswith(b"BZh")
    assert any(step.done_bytes and step.total_bytes for step in progress)


async def test_a_model_is_fetched_with_its_size_and_without_other_formats(tmp_path):
    progress = []

    await hub.download(
        "sentence-transformers/all-MiniLM-L6-v2", tmp_path, dict(os.environ), progress.append
    )

    files = {file.name: file.stat().st_size for file in tmp_path.iterdir() if file.is_file()}
    assert {"model.safetensors", "tokenizer.json"} <= files.keys()
    assert not [name for name in files if name.endswith((".bin", ".md"))]
    assert progress[-1].total_bytes == sum(files.values())
