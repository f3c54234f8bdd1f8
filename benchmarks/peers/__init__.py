"""The other side of each comparison. All but BullMQ, which the engine itself uses, run in .venv-peers."""
