"""Pure functions: reading replies, finding agreement, counting votes, reaching a verdict."""
