"""The host's own module of this name, with a pattern that it adds through an entry point."""

from durable_debate.patterns import Pattern, PatternResult


class Shout(Pattern):
    type = "shout"

    def estimate_tokens(self, input):
        return 0

    async def execute(self, input):
        return PatternResult(result=input.query.upper())
