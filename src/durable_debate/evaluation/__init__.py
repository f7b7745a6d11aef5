"""Many questions at once, and how often their verdicts are right."""
