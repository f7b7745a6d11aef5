"""Cuts code or a program's output down to a size, and marks the cut."""

from dataclasses import dataclass

from durable_debate.models.text import plural


@dataclass(frozen=True)
class Room:
    """The most that is shown of a text."""

    lines: int
    chars: int

    def start_of(self, text: str) -> str:
        """Returns a text, or else its start with a line that says how much follows."""
        kept = "\n".join(text.split("\n")[: self.lines])
        if len(kept) > self.chars:
            kept = kept[: self.chars + 1].rpartition("\n")[0] or kept[: self.chars]
        rest = text[len(kept) :]
        if not rest:
            return text
        lines = plural(rest.count("\n"), "more line")
        return f"{kept}\n[{lines}]" if rest.startswith("\n") else f"{kept}\n[the rest is cut]"

    def end_of(self, text: str) -> str:
        """Returns a text, or else its end after a line that says how much comes before."""
        kept = "\n".join(text.split("\n")[-self.lines :])
        if len(kept) > self.chars:
            kept = kept[-self.chars - 1 :].partition("\n")[2] or kept[-self.chars :]
        rest = text[: len(text) - len(kept)]
        if not rest:
            return text
        lines = plural(rest.count("\n"), "earlier line")
        return f"[{lines}]\n{kept}" if rest.endswith("\n") else f"[the start is cut]\n{kept}"

    def shared_by(self, count: int) -> "Room":
        """Returns the room for each of several texts."""
        return Room(max(self.lines // count, 1), max(self.chars // count, 1))
