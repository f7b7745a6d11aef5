"""The tools that start a debate, a review or a fork. The host's model reads their docstrings."""

import asyncio
import json
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.types import ListRootsResult
from pydantic import Field

from durable_debate.client.client import DebateClient
from durable_debate.client.reviewing import is_from_git, with_frozen_folder
from durable_debate.mcp.caller import new_client
from durable_debate.mcp.debates import DebateId, Debates
from durable_debate.mcp.project import HERE, Project, is_a_path
from durable_debate.mcp.results import Result, result_of
from durable_debate.models import values
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.fork import ForkOptions
from durable_debate.models.frozen import Strict, field_descriptions
from durable_debate.models.messages import in_field
from durable_debate.models.record import DebateRecord
from durable_debate.models.review_request import ReviewRequest
from durable_debate.review.change.selection import Selection
from durable_debate.snapshots.git_files import repository_root

_FROM_GIT = ("base", "commit", "staged", "paths")


class File(Strict):
    name: str
    text: str


def _option(name: str) -> Any:
    return Field(description=field_descriptions(DebateConfig).get(name))


def _says(description: str) -> Any:
    return Field(description=description)


def _roots_for_a_debate(context: Context, repo: str | None) -> ListRoots | None:
    """Asks the host for its roots, if it has any and the call may read the project."""
    has_roots = context.client_capabilities and context.client_capabilities.roots is not None
    return ListRoots() if has_roots and is_a_path(repo) else None


def _roots_for_a_review(context: Context, repo: str | None, diff: str | None) -> ListRoots | None:
    return _roots_for_a_debate(context, repo or (HERE if diff is None else None))


class Starts:
    def __init__(self, debates: Debates, folders: Sequence[Path]) -> None:
        """`folders`: the project, if the user chose it. Else the host says where it is."""
        self._debates, self._folders = debates, folders

    async def start_debate(
        self,
        roots: Annotated[ListRootsResult | None, Resolve(_roots_for_a_debate)],
        topic: Annotated[str, _says("The question.")],
        description: Annotated[str, _says("Background that every seat is shown.")] = "",
        files: Annotated[list[File] | None, _says("Texts for every seat.")] = None,
        repo: Annotated[
            str | None,
            _says(
                'What the seats can read: "." for this project, a path such as "./src" or a root, '
                "or a name under [repos] in the user's config. Default: nothing."
            ),
        ] = None,
        choices: Annotated[list[str] | None, _option("choices")] = None,
        output_schema: Annotated[
            dict[str, Any] | None, _says("A JSON schema for the verdict's `output`.")
        ] = None,
        agents: Annotated[
            list[str] | None,
            _says(
                "NAME or NAME:MODEL for each seat: claude, gemini, codex, copilot, opencode, qwen, "
                "local, or one from the user's config. Default: logged-in CLIs, else local."
            ),
        ] = None,
        panel: Annotated[str | None, _says("Saved options, from the user's config.")] = None,
        protocol: Annotated[str | None, _says("A name. Default: rounds.")] = None,
        debaters: Annotated[values.SeatCount | None, _option("debaters")] = None,
        perspectives: Annotated[list[str] | None, _option("perspectives")] = None,
        rounds: Annotated[values.Rounds | None, _option("rounds")] = None,
        consensus: Annotated[values.Consensus | None, _option("consensus")] = None,
        resolution: Annotated[values.Resolution | None, _option("resolution")] = None,
        vote_rule: Annotated[values.VoteRule | None, _option("vote_rule")] = None,
        moderator: Annotated[str | None, _option("moderator")] = None,
        standby: Annotated[list[str] | None, _says("Agents that replace one that fails.")] = None,
        tier: Annotated[values.Tier | None, _option("tier")] = None,
        reasoning: Annotated[values.Reasoning | None, _says("How hard the models think.")] = None,
        words: Annotated[values.WordLimit | None, _option("words")] = None,
        budget_tokens: Annotated[int | None, _option("budget_tokens")] = None,
        budget_usd: Annotated[float | None, _option("budget_usd")] = None,
        deadline: Annotated[str | float | None, _option("deadline")] = None,
        max_tokens: Annotated[values.MaxTokens | None, _says("For one reply.")] = None,
        timeout: Annotated[str | float | None, _says("Seconds for one call.")] = None,
        exclude: Annotated[list[str] | None, _says("Globs to leave out of `repo`.")] = None,
        run_code: Annotated[
            bool | None,
            _says("Let seats run commands on `repo` in a sandbox, if the user's config allows it."),
        ] = None,
    ) -> Result:
        """Have several AI agents argue a question. Returns an id at once, for wait_for_debate.

        A debate takes minutes and makes about ten model calls on the user's accounts. The agents
        see only what you give them, and not this conversation.
        """
        options = _given(locals())
        options["topic"] = {"title": topic, "description": options.pop("description")}
        config = DebateConfig.model_validate(options)

        async def start(client: DebateClient, debate_id: str) -> str:
            folder = await self._folder(repo, roots)
            readable = await with_frozen_folder(config, folder, client.freeze)
            return await client.start(readable, debate_id=debate_id, checkout=folder)

        return await self._debates.start(start, is_review=config.is_review)

    async def start_review(
        self,
        roots: Annotated[ListRootsResult | None, Resolve(_roots_for_a_review)],
        base: Annotated[
            str | None, _says("A git ref: review from the merge base with it to the working tree.")
        ] = None,
        commit: Annotated[str | None, _says("Review this one commit.")] = None,
        staged: Annotated[bool | None, _says("Review what `git commit` would commit.")] = None,
        paths: Annotated[list[str] | None, _says("Only these files or folders of it.")] = None,
        diff: Annotated[str | None, _says("A unified diff, in place of those four.")] = None,
        documents: Annotated[list[File] | None, _says("Texts to review.")] = None,
        description: Annotated[str, _says("Its purpose, or what to look for.")] = "",
        repo: Annotated[
            str | None,
            _says("Default: this project, or with only `diff` or `documents`, nothing."),
        ] = None,
        since: Annotated[
            str | None, _says("An earlier review's id: see which of its findings are fixed.")
        ] = None,
        dismiss: Annotated[
            list[str] | None, _says('Findings of `since` that the user sets aside: "F2: reason".')
        ] = None,
        whole: Annotated[bool | None, _says("With `since`: read unchanged code again too.")] = None,
        agents: list[str] | None = None,
        standby: list[str] | None = None,
        panel: str | None = None,
        rounds: Annotated[values.Rounds | None, _says("On disputes. Default: 0.")] = None,
        reasoning: values.Reasoning | None = None,
        budget_tokens: int | None = None,
        budget_usd: float | None = None,
        deadline: str | float | None = None,
        max_tokens: values.MaxTokens | None = None,
        timeout: str | float | None = None,
        exclude: Annotated[list[str] | None, _says("Globs to leave out.")] = None,
        run_code: Annotated[bool | None, _says("Also tries a test for each finding.")] = None,
    ) -> Result:
        """Have several AI agents find faults in a change or documents, and try to refute them.

        With no arguments, it reviews this project's branch and uncommitted work against the
        default branch. Other options are as in start_debate. Returns an id at once, for
        wait_for_debate. It takes minutes and about seven model calls on the user's accounts.
        """
        options = _given(locals())
        chosen = {key: options.pop(key) for key in _FROM_GIT if key in options}
        if diff is not None and (base or commit or staged or paths):
            raise BadInputError(in_field("diff", f"give it without {', '.join(chosen)}."))
        request = ReviewRequest.model_validate(options)

        async def start(client: DebateClient, debate_id: str) -> str:
            earlier = await client.earlier_review(since) if since else None
            if is_from_git(request, earlier, is_chosen=any(chosen.values())):
                selection = await asyncio.to_thread(self._selection, repo or HERE, roots, chosen)
                config = await client.review_of(
                    request.copy_with(repo=None), selection, earlier=earlier
                )
                folder = await asyncio.to_thread(repository_root, selection.folder)
            else:
                folder = await self._folder(repo, roots)
                asked = request.copy_with(repo=str(folder)) if folder else request
                config = await with_frozen_folder(
                    await client.review_config(asked), folder, client.freeze
                )
            return await client.start(config, debate_id=debate_id, checkout=folder)

        return await self._debates.start(start, is_review=True)

    async def fork_debate(
        self,
        debate_id: DebateId,
        rounds: Annotated[values.Rounds | None, _says("Further rounds.")] = None,
        topic: Annotated[str | None, _says("A follow-up question.")] = None,
        choices: Annotated[list[str] | None, _says("For the follow-up question.")] = None,
        files: Annotated[list[File] | None, _says("More texts for every seat.")] = None,
        replace: Annotated[
            dict[str, str] | None, _says("From a seat's or an agent's name to a new NAME[:MODEL].")
        ] = None,
        resolution: values.Resolution | None = None,
        moderator: str | None = None,
        standby: list[str] | None = None,
        reasoning: values.Reasoning | None = None,
        budget_tokens: int | None = None,
        budget_usd: float | None = None,
        deadline: str | float | None = None,
        max_tokens: values.MaxTokens | None = None,
        timeout: str | float | None = None,
    ) -> Result:
        """Continue an ended debate or review as a new one, which reuses its finished turns.

        With no options, it does what was left undone, or one more round. Returns an id, for
        wait_for_debate. The same call again returns the same fork, and costs nothing: to go
        further, pass the fork's id.
        """
        given = _given(locals())
        options = ForkOptions.model_validate({k: v for k, v in given.items() if k != "debate_id"})
        client = new_client()
        parent = await client.get(await client.full_id(debate_id))

        async def start(client: DebateClient, fork_id: str) -> str:
            return await client.fork(parent.debate_id, options, debate_id=fork_id)

        fork_id = _fork_id(parent, options)
        result = await self._debates.start(start, is_review=parent.is_review, debate_id=fork_id)
        return result if result.status == "starting" else result_of(await client.get(fork_id))

    async def _folder(self, repo: str | None, roots: ListRootsResult | None) -> Path | None:
        """Returns the project's folder that `repo` means. None: it is for a worker to look up."""
        if not is_a_path(repo):
            return None
        return await asyncio.to_thread(lambda: Project.of(self._folders, roots).folder(repo))

    def _selection(
        self, repo: str, roots: ListRootsResult | None, chosen: dict[str, Any]
    ) -> Selection:
        """Returns what to read from git. It blocks."""
        if not is_a_path(repo):
            advice = f'a name under [repos] needs a `diff`. Git is read only in "{HERE}" or a path.'
            raise BadInputError(in_field("repo", advice))
        project = Project.of(self._folders, roots)
        project.require_reviewable(folder := project.folder(repo), chosen.get("paths", ()))
        return Selection(folder, **chosen)


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """Returns the arguments that the host gave, from a tool's `locals()`."""
    given = {k: v for k, v in arguments.items() if v is not None and k not in ("self", "roots")}
    for key in given.keys() & {"files", "documents"}:
        given[key] = [file.explicit_fields() for file in given[key]]
    return given


def _fork_id(parent: DebateRecord, options: ForkOptions) -> str:
    """Returns the same id for the same fork, so that a repeated call starts no second one.

    Temporal shows ids to everyone. With the parent's texts in the hash, nobody else can use an id
    to test a guess at the options.
    """
    fork = [parent.debate_id, parent.created_at, parent.topic.text, options.explicit_fields()]
    return sha256(json.dumps(fork, sort_keys=True).encode()).hexdigest()[:12]
