"""Keeping credentials and personal data out of everything that the harness prints or writes."""

from feynman_harness.masking.names import is_secret_name
from feynman_harness.masking.secrets import MASK, Secrets, untagged

__all__ = ["MASK", "Secrets", "is_secret_name", "untagged"]
