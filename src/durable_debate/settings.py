"""Where things are on this machine, and what its config file says."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

import platformdirs
from pydantic import AfterValidator, Field, StringConstraints

from durable_debate.models.cap import Cap
from durable_debate.models.config import DebateConfig, DebateOptions
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.frozen import Strict
from durable_debate.models.values import Duration
from durable_debate.system.files import read_text, read_toml
from durable_debate.system.ports import HIGHEST_PORT, UI_PORT_OFFSET

_APP = "durable-debate"

C = TypeVar("C", bound=DebateConfig)
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
AgentName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Programs(Strict):
    temporal: UserPath | None = None
    ollama: UserPath | None = None
    bwrap: UserPath | None = None


class SandboxConfig(Strict):
    """What a command that a seat runs may see and use."""

    allow: bool = False
    """Whether pipelines, HTTP, MCP and other machines may ask this worker to run code."""
    mounts: list[str] = []
    """What else a command sees, read-only. A relative path is within the repository."""
    task_queue: str | None = None
    """Sends the commands to the worker that serves this queue."""
    timeout: Duration = 120
    """For one command."""
    memory_mb: Annotated[int, Field(ge=64)] = 4_096
    processes: Annotated[int, Field(ge=8)] = 256
    disk_mb: Annotated[int, Field(ge=1)] = 1_024
    concurrency: Annotated[int, Field(ge=1)] = 2
    """How many commands run at a time on this worker."""


class Service(Strict):
    task_queue: str = "debates"
    ui_url: str | None = None
    """The Temporal UI of a cluster, for links."""
    idle_timeout: Duration = 1800
    """The local service stops after this long with no open debate."""
    grace: Duration = 3600
    """How long a worker that is told to stop lets its calls go on."""
    heartbeat_timeout: Annotated[Duration, Field(ge=4)] | None = None
    """How long a worker may be silent before its turns go to another."""


class Encryption(Strict):
    """Seals what Temporal and a shared store hold. The local service needs none of this."""

    key_file: UserPath | None = None
    """A file with one key on each line. The first encrypts, and any can decrypt."""
    codec: str | None = None
    """`MODULE:NAME` of the user's own `PayloadCodec`, or of what makes one."""
    accept_unsealed: bool = False
    """Whether payloads from before there was a key are still taken from Temporal."""

    @property
    def is_on(self) -> bool:
        return bool(self.key_file or self.codec)


class ConfigFile(Strict):
    agents: dict[AgentName, dict[str, Any]] = {}
    """Each kind of agent checks its own keys."""
    defaults: DebateOptions = DebateOptions()
    panels: dict[str, DebateOptions] = {}
    repos: dict[AgentName, UserPath] = {}
    """The folders that a pipeline, HTTP or MCP can name as a debate's `repo`."""
    cap: Cap = Cap()
    programs: Programs = Programs()
    sandbox: SandboxConfig = SandboxConfig()
    service: Service = Service()
    encryption: Encryption = Encryption()


@dataclass(frozen=True)
class Settings:
    """Paths and config, read lazily and never from the current folder."""

    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)

    @cached_property
    def home(self) -> Path:
        return _path(self.environ.get("DEBATE_HOME")) or platformdirs.user_data_path(_APP)

    @cached_property
    def cache(self) -> Path:
        return _path(self.env.get("DEBATE_CACHE")) or platformdirs.user_cache_path(_APP)

    @cached_property
    def store(self) -> str:
        """Where texts are kept: a folder, or an S3 URL."""
        if not (named := self.env.get("DEBATE_STORE")):
            return str(self.home / "texts")
        if re.match(r"\w+:", named) and not re.match(r"s3://\w", named):
            raise BadInputError(f"DEBATE_STORE should be a folder or s3://BUCKET/PATH, not {named}")
        # A folder of our own within it, because it may hold other things too.
        return f"{named.rstrip('/') if named.startswith('s3:') else _path(named)}/{_APP}"

    @property
    def port(self) -> int | None:
        """The port that the local service is to try first. Its UI tries the one 1000 above."""
        if not (named := self.env.get("DEBATE_PORT")):
            return None
        highest = HIGHEST_PORT - UI_PORT_OFFSET
        if not re.fullmatch(r"[0-9]{1,5}", named) or not 0 < int(named) <= highest:
            raise BadInputError(f"DEBATE_PORT should be from 1 to {highest}, not {named}")
        return int(named)

    @property
    def shares_store(self) -> bool:
        return bool(self.env.get("DEBATE_STORE"))

    @property
    def seals_store(self) -> bool:
        return self.shares_store and self.encryption.is_on

    @property
    def encryption(self) -> Encryption:
        """The config's `[encryption]`, with its key file found from the config's folder."""
        given = self.file.encryption
        return given.copy_with(key_file=given.key_file and self.config_path.parent / given.key_file)

    @property
    def may_name_a_cluster(self) -> bool:
        """Whether a cluster may be set. Only Temporal's SDK, slow to load, knows for sure."""
        profiles = platformdirs.user_config_path("temporalio") / "temporal.toml"
        return any(name.startswith("TEMPORAL_") for name in self.env) or profiles.exists()

    @cached_property
    def dotenv(self) -> dict[str, str]:
        return read_dotenv(self.home / ".env")

    @cached_property
    def env(self) -> dict[str, str]:
        """The environment, over the `.env` file in the home."""
        return self.dotenv | dict(self.environ)

    @cached_property
    def config_path(self) -> Path:
        return _path(self.env.get("DEBATE_CONFIG")) or self.home / "config.toml"

    @cached_property
    def file(self) -> ConfigFile:
        path = self.config_path
        if not path.exists() and not self.env.get("DEBATE_CONFIG"):
            return ConfigFile()
        return read_toml(path, ConfigFile)

    def complete(self, config: C) -> C:
        """Fills what a config leaves out from its panel, then from the defaults."""
        if config.panel and config.panel not in self.file.panels:
            raise BadInputError(unknown("panel", config.panel, self.file.panels))
        panel = [self.file.panels[config.panel]] if config.panel else []
        merged: dict[str, Any] = {}
        layers: list[DebateOptions] = [self.file.defaults, *panel, config]
        for layer in layers:
            given = {key: value for key, value in layer.explicit_fields().items() if value != []}
            if "agents" in given:
                # When agents are named, they get one seat each, and no other is called.
                for key in ("debaters", "moderator", "judges", "standby"):
                    merged.pop(key, None)
            if layer is not config:
                given |= protocol_from_file(layer, self.config_path.parent)
            if layer is not config and not config.repo:  # There would be nothing to run.
                given.pop("run_code", None)
            merged |= given
        return config.model_validate(merged | {"panel": None})


def protocol_from_file(options: DebateOptions, folder: Path) -> dict[str, Any]:
    """Returns the `protocol` key with the file that it names read in, if it names one."""
    from durable_debate.protocols import catalog

    if isinstance(name := options.protocol, str) and catalog.is_a_file(name):
        return {"protocol": catalog.read(folder / Path(name).expanduser())}
    return {}


def read_dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values  # Few homes have the file, and every command starts here.

    values = dotenv_values(stream=io.StringIO(read_text(path)))
    return {name: value for name, value in values.items() if value is not None}


def _path(value: str | None) -> Path | None:
    return Path(value).expanduser().absolute() if value else None
