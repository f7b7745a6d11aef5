"""Masks the keys in what a debate is given. Every debate's input passes through here.

A client screens before it stores or sends anything. The worker screens again before it plans,
since an input may come straight from Temporal. Screening twice changes nothing.
"""

from collections.abc import Iterator
from typing import Any, TypeVar, cast

from durable_debate.files.material import numbered_material
from durable_debate.masking.marks import marked_places
from durable_debate.masking.precheck import is_plain_prose
from durable_debate.models.config import Attachment, DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.evidence import MOST_MASKED_PLACES
from durable_debate.models.fork import DebateInput, ForkState
from durable_debate.models.messages import flag, in_field
from durable_debate.models.review_scope import Baseline
from durable_debate.models.stored_text import ref_of
from durable_debate.planning.kind import planning_for

C = TypeVar("C", bound=DebateConfig)
T = TypeVar("T")


def screened(config: C) -> C:
    """Returns a config with its keys masked. Its files must be whole. It blocks."""
    config = planning_for(config).screen(config)
    if config.show_keys:
        return config
    if config.snapshot and config.snapshot.shows_keys:
        raise BadInputError(
            in_field("repo", "it was frozen with `show_keys`, so the debate needs that too.")
        )
    title, description = map(_masked, (config.topic.title, config.topic.description))
    config = config.copy_with(topic=config.topic.copy_with(title=title, description=description))
    from_git = config.diff_with_whole_files
    masked = config.with_given_texts(
        lambda given: given.copy_with(
            text=_masked(given.text, given.name, has_whole_files=given.name == from_git)
        )
    )
    if masked.given_texts == config.given_texts:
        return config
    if isinstance(masked, DebateInput) and masked.fork_state:
        fork = _with_former_material(masked.fork_state, config.files, masked.files)
        return masked.copy_with(fork_state=fork)
    return masked


def screened_value(value: T, show_keys: bool | None) -> T:
    """Masks the keys in a remark, a question, or each text of a batch's row. It blocks."""

    def masked(item: Any) -> Any:
        if isinstance(item, dict):
            return {name: masked(inner) for name, inner in item.items()}
        if isinstance(item, list):
            return list(map(masked, item))
        return _masked(item) if isinstance(item, str) else item

    return value if show_keys else cast(T, masked(value))


def masking_notices(config: DebateConfig) -> list[str]:
    """Says where a screened config has keys masked, and of what kinds."""
    if not (places := list(_places(config))):
        return []
    rest = " and more" if len(places) > MOST_MASKED_PLACES else ""
    listed = ", ".join(places[:MOST_MASKED_PLACES])
    masked = f"Masked, so that no model sees them: {listed}{rest}. "
    return [masked + flag("show_keys") + " turns that off."]


def _masked(text: str, path: str = "", *, has_whole_files: bool = False) -> str:
    if not path and is_plain_prose(text):
        return text
    from durable_debate.masking.texts import mask_keys  # Its patterns are slow to load.

    return mask_keys(text, path, has_whole_files=has_whole_files)


def _places(config: DebateConfig) -> Iterator[str]:
    yield from marked_places("the question", config.topic.text)
    for given in config.given_texts:
        if not isinstance(given, Baseline):  # It repeats the diff.
            yield from marked_places(given.name, given.text)
    yield from (config.snapshot and config.snapshot.masked) or ()


def _with_former_material(
    fork: ForkState, former: list[Attachment], masked: list[Attachment]
) -> ForkState:
    """Lets a fork reuse the calls that were made before a key in their material was masked."""

    new, old = (ref_of(numbered_material(f, line_numbers=False)) for f in (masked, former))
    return fork.copy_with(former_material={new: old})
