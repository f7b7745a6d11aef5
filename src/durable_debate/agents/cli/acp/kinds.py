"""The two kinds of ACP agent: a CLI whose profile is shipped, and one from the user's config."""

from dataclasses import replace

from durable_debate.agents.agent import Readiness
from durable_debate.agents.cli.acp.agent import AcpAgent
from durable_debate.agents.cli.acp.profile import Profile, ShippedProfile, shipped_profile
from durable_debate.agents.cli.command import Command
from durable_debate.agents.cli.installed_cli import InstalledConfig, Launch
from durable_debate.agents.environment import without_secrets
from durable_debate.agents.errors import AgentError
from durable_debate.settings import Settings


class ShippedCli(AcpAgent[InstalledConfig]):
    """A CLI that has a profile in this package."""

    config_type = InstalledConfig
    profile: ShippedProfile

    def __init__(self, name: str, config: InstalledConfig, settings: Settings) -> None:
        super().__init__(name, config, settings)
        self.profile = profile = shipped_profile(config.kind)
        self.program, self.package, self.login = profile.program, profile.package, profile.login
        self.tested, self.oldest = profile.tested, profile.oldest
        self.version_arguments = profile.version_arguments
        self.needs_install_script = profile.needs_install_script

    def _command_line(self, launch: Launch) -> list[str]:
        since = self.profile.arguments_since
        newer = [
            flag for version in since if not self._older_than(version) for flag in since[version]
        ]
        return [*super()._command_line(launch), *newer]

    @property
    def _install(self) -> str:
        node = self.profile.oldest_node
        return super()._install + (f" It needs Node {node} or later." if node else "")


class UsersAcpConfig(InstalledConfig):
    command: Command
    """The program and the arguments that make it speak ACP."""
    profile: Profile = Profile()


class UsersAcpAgent(AcpAgent[UsersAcpConfig]):
    """Any other CLI that speaks ACP, with the profile that the user's config gives it."""

    config_type = UsersAcpConfig

    def __init__(self, name: str, config: UsersAcpConfig, settings: Settings) -> None:
        super().__init__(name, config, settings)
        self.profile, self.program = config.profile, config.command[0]
        self.login = config.profile.login

    @property
    def env(self) -> dict[str, str]:
        # We cannot know what an unknown program needs, only what it should not see.
        return without_secrets(self.settings.env) | super().env

    async def check(self) -> Readiness:
        readiness = await super().check()
        notice = (
            f"{self.name}'s own tools are not known to be off. A call stops when it reports one, "
            "but by then the tool may have run."
        )
        # Many agents open a session without a login, so that is no proof of one.
        logged_in = None if readiness.logged_in else readiness.logged_in
        return replace(readiness, logged_in=logged_in, notices=(notice,))

    async def _safe_version(self) -> None:
        if not self.command:
            problem = f"needs the program {self.program!r}, which was not found"
            raise AgentError("permanent", problem, self._install)

    @property
    def _install(self) -> str:
        return f"Check its command in {self.settings.config_path}."
