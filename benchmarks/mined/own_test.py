"""A fix's own test, and whether it tells the bug from the fix without the product's help."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from cases import Case
from mining import content

from durable_debate.models.proof import WrittenTest
from durable_debate.review.change.scratch_checkout import scratch_checkout

_RUNS = 2


def own_test(case: Case, command: str) -> WrittenTest:
    """Returns the test files that a fix changes. `{files}` becomes those in its code's language."""
    texts = {file.path: content(case.git, case.commit.id, file.path) for file in case.commit.tests}
    files = {
        path: text.decode(errors="replace") for path, text in texts.items() if text is not None
    }
    suffixes = {PurePosixPath(file.path).suffix for file in case.commit.code}
    runnable = [path for path in files if PurePosixPath(path).suffix in suffixes]
    return WrittenTest(files=files, command=command.replace("{files}", shlex.join(runnable)))


def why_unusable(
    case: Case, test: WrittenTest, mounts: Sequence[str], timeout: float
) -> str | None:
    """Runs the test outside the sandbox. Returns None if it fails before the fix and not after."""
    for side, commit, should_pass in (
        ("after", case.commit.id, True),
        ("before", case.commit.parent, False),
    ):
        with scratch_checkout(case.git, commit) as scratch:
            _prepare(scratch.root, test, {name: case.git.root / name for name in mounts})
            for _ in range(_RUNS):
                code, output = _run(test.command, scratch.root, timeout)
                if code is None:
                    return f"its test takes too long {side} the fix"
                if (code == 0) != should_pass:
                    last = output.strip().rpartition("\n")[2][:200]
                    return f"its test {'fails' if code else 'passes'} {side} the fix ({last})"
    return None


def _prepare(folder: Path, test: WrittenTest, mounts: dict[str, Path]) -> None:
    for path, text in test.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).unlink(missing_ok=True)
        (folder / path).write_bytes(text.encode())
    for name, target in mounts.items():
        if not (folder / name).exists():
            (folder / name).symlink_to(target)


def _run(command: str, folder: Path, timeout: float) -> tuple[int | None, str]:
    """Returns the exit code, or None after the time limit, and the output."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=folder,
            env={
                "HOME": home,
                "PATH": "/usr/local/bin:/usr/bin:/bin",
                "LANG": "C.UTF-8",
                "PYTHONDONTWRITEBYTECODE": "1",  # The mounts are the user's own folders.
            },
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code = process.wait(timeout)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        return code, output.read().decode(errors="replace")
