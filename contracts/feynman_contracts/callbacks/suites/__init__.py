"""The checks. Each module is bound in tests/ with one star import."""
