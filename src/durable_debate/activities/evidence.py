"""A turn's evidence: what its seat is shown and may read, and the check of what it quotes."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from itertools import pairwise, starmap

from durable_debate.activities.sandbox_routing import SandboxRouter
from durable_debate.agents.agent import Call
from durable_debate.citations.checking import QuoteChecker
from durable_debate.citations.markup import for_peers
from durable_debate.engine.cost import prompt_tokens
from durable_debate.engine.window import BYTES_IN_A_TOKEN, room_for_material
from durable_debate.files.material import numbered_material, texts_in
from durable_debate.models.config import Attachment
from durable_debate.models.evidence import Citation, RepoAccess, ToolCall
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import PriorTurn, TurnRequest
from durable_debate.snapshots.copies import read_only_copy
from durable_debate.snapshots.store import Snapshots
from durable_debate.tools.commands import Commands
from durable_debate.tools.run_log import calls_in, outputs_in, runs_in, shown_to_peers
from durable_debate.tools.toolbox import MAX_BYTES, MAX_CALLS, Toolbox, file_list

_LEAST_RESULT_TOKENS = 1_000
_LIST_BYTES, _SMALL_LIST_BYTES = 8_000, 1_200
_CITED_BYTES = 24_000
"""Citations travel in the workflow's history. Past this, only the start of each quote does."""


class Evidence:
    """The sources of one turn. A review's turns use the subclass in `review/evidence.py`.

    The request's texts must be whole. The constructor and `checked` block.
    """

    def __init__(self, request: TurnRequest, snapshots: Snapshots) -> None:
        self._request, self._snapshots = request, snapshots
        self._files = texts_in(request.material.text)
        self._snapshot = snapshots.open(request.snapshot) if request.snapshot else None
        self._sources = [source for source in (self._snapshot, self._files) if source]
        self.checker = QuoteChecker(*self._sources) if self._sources else None
        self._calls, self._bytes = _tool_limits(request)

    @property
    def access(self) -> RepoAccess | None:
        """How the seat can read the repository in this turn, if it can."""
        access = self._request.seat.repo_access if self._request.may_read else None
        return None if access == "tools" and not self._calls else access

    @property
    def may_run(self) -> bool:
        """Whether the seat can run commands in this turn."""
        return self.access == "tools" and self._request.workspace is not None

    @property
    def file_list(self) -> str:
        """For a seat that cannot look for itself."""
        if not (self._snapshot and self._request.may_read) or self.access:
            return ""
        small = self._request.seat.small
        return file_list(self._snapshot, _SMALL_LIST_BYTES if small else _LIST_BYTES)

    @property
    def notices(self) -> list[str]:
        seat = self._request.seat
        lacks_room = self._request.may_read and seat.repo_access and not self.access
        return [f"The budget left {seat.name} no room to read files."] if lacks_room else []

    def shown(self) -> TurnRequest:
        """Returns the request with its material numbered, and each earlier quote marked."""
        request = self._request
        if not self.checker:
            return request
        turns = list(starmap(self._shown_turn, pairwise([*request.quotes, None])))
        return request.copy_with(quotes=turns, material=self._shown_material())

    def _shown_turn(self, turn: PriorTurn, following: PriorTurn | None) -> PriorTurn:
        """Returns an earlier turn as the prompt has it. Its commands, if any, follow it."""
        if turn.is_run_log:
            return turn.copy_with(text=shown_to_peers(calls_in(turn)))
        calls = calls_in(following) if following and following.is_run_log else []
        citations = self._checker_with(calls).check_reply(turn.text)
        return turn.copy_with(text=for_peers(turn.text, citations))

    def _checker_with(self, calls: Sequence[ToolCall]) -> QuoteChecker:
        """Returns a checker that also knows what a turn's commands printed."""
        assert self.checker
        outputs = outputs_in(calls)
        return QuoteChecker(outputs, *self._sources) if outputs else self.checker

    def _shown_material(self) -> StoredText:
        """Returns the material with line numbers, if the seat has room for them."""
        request = self._request
        files = [Attachment.model_construct(name=n, text=t) for n, t in self._files.items()]
        numbered, room = StoredText(text=numbered_material(files)), room_for_material(request.seat)
        fits = room is None or numbered.inline_bytes + request.question.inline_bytes <= room
        return numbered if fits and not request.seat.small else request.material

    @asynccontextmanager
    async def opened(
        self,
        call: Call,
        earlier: list[ToolCall],
        on_change: Callable[[list[ToolCall]], None],
        sandboxes: SandboxRouter,
    ) -> AsyncIterator[Call]:
        """Yields the call with the folder or the tools by which it reads the repository.

        `on_change` is given the turn's tool calls, which start with those of `earlier` attempts.
        """
        async with AsyncExitStack() as stack:
            if self._snapshot and self.access == "folder":
                copy = read_only_copy(self._snapshot, self._snapshots.copies)
                call = replace(call, repo_folder=await stack.enter_async_context(copy))
            elif self._snapshot and self.access == "tools":
                commands, seconds = None, self._request.seat.timeout_seconds
                if workspace := self._request.workspace:
                    runner = await stack.enter_async_context(sandboxes.runner(workspace, seconds))
                    runs_before = len(runs_in(earlier))
                    commands = Commands(runner, seconds=seconds / 2, runs_before=runs_before)
                toolbox = Toolbox(
                    self._snapshot,
                    max_calls=self._calls,
                    max_bytes=self._bytes,
                    commands=commands,
                    on_change=lambda calls: on_change([*earlier, *calls]),
                )
                call = replace(call, toolbox=toolbox)
            yield call

    def checked(self, turn: Turn) -> Turn:
        """Returns the turn with each of its quotes looked up."""
        return turn.copy_with(citations=self._citations(turn) if self.checker else [])

    def _citations(self, turn: Turn) -> list[Citation]:
        room, citations = _CITED_BYTES, []
        for citation in self._checker_with(turn.reads).check_reply(turn.text):
            room -= len(citation.quote.encode())
            citations.append(citation.copy_with(quote=citation.quote[: None if room > 0 else 100]))
        return citations


def _tool_limits(request: TurnRequest) -> tuple[int, int]:
    """Returns the most calls and bytes. Each call sends the prompt, and all that was read, anew."""
    prompt, window = prompt_tokens(request), request.seat.context_tokens
    calls, tokens = MAX_CALLS, MAX_BYTES // BYTES_IN_A_TOKEN
    if window:
        tokens = min(tokens, max(window - prompt, 0) // 2)
    if (share := request.share.reading_tokens) is not None:
        while calls and calls * (prompt + calls * _LEAST_RESULT_TOKENS) > share:
            calls -= 1
        tokens = min(tokens, share // (calls or 1) - prompt)
    return calls if tokens > 0 else 0, tokens * BYTES_IN_A_TOKEN
