"""The contract of the Nexus service. A caller needs nothing else of ours."""

import nexusrpc

from durable_debate.models.handover import NEXUS_SERVICE
from durable_debate.patterns.pattern import PatternInput, PatternResult


@nexusrpc.service(name=NEXUS_SERVICE)
class DebateService:
    """The patterns, for a workflow in another namespace."""

    run: nexusrpc.Operation[PatternInput, PatternResult]
    """Runs the pattern that `context["pattern"]` names, by default a debate."""
