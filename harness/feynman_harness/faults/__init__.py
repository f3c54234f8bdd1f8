"""The crash sweep and the race search. docs/faults.md is their manual."""
