"""Our speed beside the peers'. docs/performance.md has the method."""
