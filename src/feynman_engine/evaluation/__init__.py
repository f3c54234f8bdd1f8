"""Feynman evaluations: from a submission to its result, focus items and review cards."""
