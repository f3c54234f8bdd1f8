"""The pack that every target has: sweeps and races of its own operations, and its shadow run."""
