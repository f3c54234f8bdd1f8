"""Outbound HTTP as a channel: the scripted model, the callback receiver and any other upstream."""
