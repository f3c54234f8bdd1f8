"""Redis as a channel: a proxy that makes steps of commands, and a store that watches and restores keys."""
