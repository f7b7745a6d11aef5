"""Finds a program, and fetches it from conda-forge, once, if the machine has none."""

import asyncio
import itertools
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from durable_debate.models.errors import DebateError
from durable_debate.models.events import Preparing
from durable_debate.system.locks import locked_async

Report = Callable[[Preparing], None]


@dataclass(frozen=True)
class Program:
    name: str
    spec: str
    """Its package on conda-forge."""
    pinned: bool = False
    """Other versions may not work, so one on PATH is used only if this one cannot be fetched."""
    is_suitable: Callable[[Path], bool] = lambda path: True
    """Whether the one on PATH will do. If not, it is passed over."""

    def find(self, configured: Path | None, env: Mapping[str, str], cache: Path) -> Path | None:
        """Returns the configured path, else that on PATH unless pinned, else the fetched copy."""
        if configured:
            if not shutil.which(configured):
                raise DebateError(
                    f"programs.{self.name} in the config is {configured}, which is not a program."
                )
            return configured
        if not self.pinned and (on_path := self._on_path(env)):
            return on_path
        prefix = self._prefix(cache)
        return prefix / "bin" / self.name if (prefix / ".complete").exists() else None

    async def get(
        self, configured: Path | None, env: Mapping[str, str], cache: Path, report: Report
    ) -> Path:
        if found := self.find(configured, env, cache):
            return found
        prefix = self._prefix(cache)
        prefix.parent.mkdir(parents=True, exist_ok=True)
        report(Preparing(task=f"Fetching {self.name}"))
        try:
            async with locked_async(Path(f"{prefix}.lock")):
                if not (prefix / ".complete").exists():
                    await self._install(prefix, report)
        except DebateError:
            if on_path := self._on_path(env):
                return on_path
            raise
        return prefix / "bin" / self.name

    def _on_path(self, env: Mapping[str, str]) -> Path | None:
        found = shutil.which(self.name, path=env.get("PATH", ""))
        return Path(found).absolute() if found and self.is_suitable(Path(found)) else None

    def _prefix(self, cache: Path) -> Path:
        return cache / "programs" / "-".join(self.spec.split()[:2]).removesuffix(".*")

    async def _install(self, prefix: Path, report: Report) -> None:
        rattler = await asyncio.to_thread(import_module, "rattler")
        downloads = prefix.with_name(f"{prefix.name}.downloads")
        for leftover in (prefix, downloads):
            await asyncio.to_thread(shutil.rmtree, leftover, ignore_errors=True)
        try:
            records = await rattler.solve(
                ["conda-forge"],
                [self.spec],
                gateway=rattler.Gateway(cache_dir=downloads),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            total = sum(record.size or 0 for record in records)
            reporter = _reporter(Preparing(task=f"Fetching {self.name}", total_bytes=total), report)
            await rattler.install(records, prefix, cache_dir=downloads, reporter=reporter)
        except Exception as error:  # rattler's errors share no class.
            raise DebateError(
                f"could not fetch {self.name} from conda-forge: {' '.join(str(error).split())}. "
                f"Check the network and the disk and try again, or put {self.name} on PATH."
            ) from error
        (prefix / ".complete").touch()
        await asyncio.to_thread(shutil.rmtree, downloads, ignore_errors=True)


def _reporter(task: Preparing, report: Report) -> object:
    from rattler.install import InstallerReporter

    loop, numbers = asyncio.get_running_loop(), itertools.count()
    received: dict[int, int] = {}

    class Reporter(InstallerReporter):
        def on_download_start(self, cache_entry: int) -> int:
            return next(numbers)

        def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
            received[download_idx] = progress
            done = sum(received.copy().values())
            loop.call_soon_threadsafe(report, task.copy_with(done_bytes=done))

    return Reporter()  # type: ignore[abstract]  # Its other methods are meant to do nothing.
