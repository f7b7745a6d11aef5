"""Code review: a debate whose seats find faults in a change, and check each other's findings.

The debate code reaches a review through one subclass in each layer:

- `planning/kind.py`: its plan, estimate and fork
- `procedure.py`: its stages, repairs and verdict
- `evidence.py`: the sources of one turn
- `reports/kind.py`: its reports
"""
