"""The blocks that reports are made of, whatever format shows them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    folded: bool = False
    """What is under it is hidden at first, where a format can do that."""
    key: str | None = None
    """Names the section for a template that puts it in a place of its own."""


@dataclass(frozen=True)
class Line:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class Speech:
    """A model's or a user's text."""

    text: str
    as_typed: bool = False
    """A person wrote it, so it is not read as Markdown."""


@dataclass(frozen=True)
class Verbatim:
    text: str


class Diff(Verbatim):
    """Lines that each start with `+`, `-` or a space. A format that can, colours them."""


@dataclass(frozen=True)
class Items:
    items: list[str]


class Failures(Items):
    """What went wrong. A format that can, makes it stand out."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]


Block = Heading | Line | Speech | Verbatim | Items | Table
