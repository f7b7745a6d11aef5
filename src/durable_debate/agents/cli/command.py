"""Any program: the prompt on stdin, the reply on stdout."""

import codecs
import shutil
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from durable_debate.agents.agent import Agent, AgentConfig, Call, Readiness, Reply
from durable_debate.agents.environment import without_secrets
from durable_debate.agents.errors import AgentError
from durable_debate.system import processes

_PERMANENT_EXITS = (2, 126, 127)


def _is_a_list(command: object) -> object:
    if isinstance(command, str):
        raise ValueError('should be a list of words, such as ["python3", "agent.py"]')
    return command


Command = Annotated[list[str], BeforeValidator(_is_a_list), Field(min_length=1)]


def find_program(name: str, agent_env: dict[str, str], folder: Path) -> str | None:
    """Looks on PATH for a bare name, and from the config file's folder for a path."""
    path = str(folder / Path(name).expanduser()) if "/" in name else name
    return shutil.which(path, path=agent_env.get("PATH", ""))


class CommandConfig(AgentConfig):
    command: Command


class CommandAgent(Agent[CommandConfig]):
    config_type = CommandConfig
    has_own_settings = False

    @property
    def env(self) -> dict[str, str]:
        # We cannot know what an unknown program needs, only what it should not see.
        return without_secrets(self.settings.env) | super().env

    @property
    def _folder(self) -> Path:
        return self.settings.config_path.parent

    @property
    def _program(self) -> str | None:
        return find_program(self.config.command[0], self.env, self._folder)

    def repo_access(self, model: str | None) -> Literal["folder"] | None:
        return "folder" if self.config.tools else None

    def provisions(self) -> set[str]:
        found = {f"{self.config.command[0]} on PATH"} if self._program else set()
        return super().provisions() | found

    async def check(self) -> Readiness:
        if self._program:
            return Readiness(installed=True)
        return Readiness(
            installed=False,
            problem=f"needs the program {self.config.command[0]!r}, which was not found",
            remedy=f"Install it, or correct the command in {self.settings.config_path}.",
        )

    async def speak(self, call: Call, reply: Reply) -> None:
        name, *arguments = self.config.command
        decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        facts = {
            "DEBATE_ID": call.debate_id,
            "DEBATE_SEAT": call.seat,
            "DEBATE_ROUND": call.round,
            "DEBATE_STAGE": call.stage,
            "DEBATE_MODEL": call.model,
            "DEBATE_TEMPERATURE": call.temperature,
            "DEBATE_MAX_TOKENS": call.max_tokens,
            "DEBATE_REASONING": call.reasoning,
            "DEBATE_REPO": call.repo_folder,
        }
        remedy = f"Check its command in {self.settings.config_path}."
        try:
            exit = await processes.run(
                [self._program or name, *arguments],
                env=self.env | {key: str(fact) for key, fact in facts.items() if fact is not None},
                cwd=self._folder,
                stdin=call.prompt.text,
                on_output=lambda data: reply.write(decoder.decode(data)),
                journal=call.journal,
            )
        except OSError as error:
            raise AgentError.from_launch(error, remedy) from error
        if exit.code:
            problem, said = f"exited with {exit.code}", (exit.stderr.strip() or reply.text)[-500:]
            if exit.code in _PERMANENT_EXITS:
                raise AgentError("permanent", problem, remedy, said)
            reply.began = True  # We cannot tell that it spent nothing.
            raise AgentError("transient", problem, "", said)
