"""Row ids. They are random, because a result's id keeps only a prefix of its job's (E10)."""

from cuid2 import Cuid

_generator = Cuid()


def new_id() -> str:
    return _generator.generate()
