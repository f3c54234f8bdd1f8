"""Claim, settle, release and relay: one mechanism for every outbox table."""
