"""The checks, each of which chooses trials and has the oracles judge them."""
