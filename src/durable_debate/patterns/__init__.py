"""Ways of reasoning that a workflow can call by name, or choose by what they are good for.

This package is light and does no I/O when imported, so workflow code may import it.
"""

from durable_debate.patterns.builtin import Debate, Ensemble, Reflection
from durable_debate.patterns.nexus import DebateService
from durable_debate.patterns.pattern import Pattern, PatternInput, PatternResult
from durable_debate.patterns.selection import PatternRegistry
from durable_debate.review.pattern import Review

__all__ = [
    "DebateService",
    "Pattern",
    "PatternInput",
    "PatternRegistry",
    "PatternResult",
    "registry",
]

registry = PatternRegistry(entry_points="durable_debate.patterns")
"""The patterns that the `Pattern` workflow chooses from."""

for _pattern in (Debate(), Ensemble(), Reflection()):
    registry.register(_pattern)
registry.register_fallback(Review())  # Hosts may have had a `review` of their own before it.
