"""The reference engine: Feynman evaluation jobs and ordered platform callbacks."""
