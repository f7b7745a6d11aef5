import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from durable_debate.system.locks import locked, locked_async

HOLDING = (
    "import pathlib, sys; from durable_debate.system.locks import locked\n"
    "with locked(pathlib.Path(sys.argv[1])): print('held', flush=True); sys.stdin.read()"
)


def test_threads_take_turns_even_if_each_removes_the_file(tmp_path):
    lock, counter = tmp_path / "new" / "lock", tmp_path / "counter"
    counter.write_text("0")

    def count(_):
        with locked(lock):
            counter.write_text(str(int(counter.read_text()) + 1))
            lock.unlink()  # As the library does that older workers lock with.

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(count, range(200)))
    assert counter.read_text() == "200"


async def test_a_task_waits_for_another_process_until_that_is_killed(tmp_path):
    async def take():
        async with locked_async(tmp_path / "lock"):
            return "taken"

    command = [sys.executable, "-c", HOLDING, tmp_path / "lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        waiting = asyncio.create_task(take())
        await asyncio.sleep(0)
        assert not waiting.done()
        holder.kill()
        assert await waiting == "taken"
    assert (tmp_path / "lock").stat().st_mode & 0o777 == 0o600
