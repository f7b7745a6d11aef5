"""The Debate workflow and its stage runners. Deterministic, with no I/O."""
