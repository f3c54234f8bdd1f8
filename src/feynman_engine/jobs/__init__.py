"""Durable jobs: the row is the truth, and the queue only says when to look at it."""
