"""A private Ollama server for the `local` agent, and the models that are imported into it."""

import asyncio
import re
import shutil
from asyncio.subprocess import Process
from contextlib import AsyncExitStack
from hashlib import sha256
from pathlib import Path

from durable_debate.agents.environment import inherited
from durable_debate.models.errors import DebateError
from durable_debate.models.events import Preparing
from durable_debate.settings import Settings
from durable_debate.system import hub, processes
from durable_debate.system.locks import locked_async
from durable_debate.system.ports import LOOPBACK, free_port, is_listening
from durable_debate.system.programs import Program, Report

# Other builds bring CUDA along. conda-forge's builds for macOS are called "cpu" too.
OLLAMA = Program("ollama", "ollama 0.24.* cpu*", pinned=True)

_START_SECONDS = 60
_CHATML = '''TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop "<|im_end|>"
'''


def name_of(model: str) -> str:
    """What the server calls a model."""
    readable = re.sub(r"[^a-z0-9]+", "-", Path(model).name.lower()).strip("-")
    return f"m-{readable[:50]}-{sha256(model.encode()).hexdigest()[:8]}"


class Ollama:
    def __init__(self, settings: Settings, env: dict[str, str], slots: int, context: int) -> None:
        self._settings, self._download_env = settings, env
        self._folder = settings.cache / "ollama"
        self._env = inherited(env, ["OLLAMA_*", "CUDA_*"]) | {
            "HOME": str(self._folder),
            "OLLAMA_MODELS": str(self._folder / "models"),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",  # Another worker may be importing into the same folder.
            "OLLAMA_NUM_PARALLEL": str(slots),
            "OLLAMA_CONTEXT_LENGTH": str(context),
        }
        self._lock = asyncio.Lock()
        self._running = AsyncExitStack()
        self._server: Process | None = None
        self._program: Path | None = None

    @property
    def url(self) -> str:
        return f"http://{self._env['OLLAMA_HOST']}"

    def has(self, model: str) -> bool:
        return any(self._folder.glob(f"models/manifests/*/library/{name_of(model)}/latest"))

    async def serve(self, model: str, report: Report) -> None:
        """Returns once the server is up and has the model."""
        settings = self._settings
        async with self._lock:
            if not self._program or not self._server or self._server.returncode is not None:
                self._program = await OLLAMA.get(
                    settings.file.programs.ollama, settings.env, settings.cache, report
                )
                await self._start(self._program)
            if not self.has(model):
                report(Preparing(task=f"Fetching {model}"))
                async with locked_async(self._folder / f"{name_of(model)}.lock"):
                    if not self.has(model):
                        await self._import(self._program, model, report)

    async def close(self) -> None:
        self._server = None
        await self._running.aclose()

    async def _start(self, program: Path) -> None:
        await self.close()
        for folder in (self._folder, self._settings.home):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        port, log = free_port(), self._settings.home / "ollama.log"
        self._env["OLLAMA_HOST"] = f"{LOOPBACK}:{port}"
        log.write_bytes(b"")
        server = await self._running.enter_async_context(
            processes.background([str(program), "serve"], env=self._env, log=log)
        )
        for _ in range(_START_SECONDS * 20):
            if is_listening(LOOPBACK, port):
                self._server = server
                return
            if server.returncode is not None:
                break
            await asyncio.sleep(0.05)
        raise DebateError(f"ollama did not start. Its log is {log}.")

    async def _import(self, program: Path, model: str, report: Report) -> None:
        work = self._folder / "imports" / name_of(model)
        work.mkdir(parents=True, exist_ok=True)
        source = Path(model)
        if not source.is_absolute():
            source = work / "download"
            await hub.download(model, source, self._download_env, report)
        report(Preparing(task=f"Converting {model}"))
        # Ollama does not take the chat template from a folder of safetensors.
        chatml = any(
            b"<|im_start|>" in f.read_bytes() for f in source.glob("tokenizer_config.json")
        )
        (work / "Modelfile").write_text(f'FROM "{source}"\n{_CHATML if chatml else ""}', "utf-8")
        create = [str(program), "create", name_of(model)]
        # Ollama 0.34.1 and later refuse q8_0. The model then stays as it is, and is slower.
        for command in [[*create, "--quantize", "q8_0"], create] if source.is_dir() else [create]:
            _, exit = await processes.output_of(command, env=self._env, cwd=work)
            if not exit.code:
                break
        await asyncio.to_thread(shutil.rmtree, work)
        if exit.code:
            cause = exit.stderr.strip().rpartition("Error: ")[2][-300:]
            raise DebateError(f"ollama could not import {model}: {cause}. Choose another model.")
