"""Calls to the model provider, and the reading of its replies."""
