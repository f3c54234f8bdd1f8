"""The random source of a pack's checks, which `--seed` governs. Secrets and ports never come from it."""

from random import Random

chance = Random()
"""Seeded anew as each check begins, from the run's seed and the check's name.

So a check draws the same values whichever checks ran before it, and never those of another check.
"""
