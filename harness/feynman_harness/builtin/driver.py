"""The fixtures `sweep`, `race` and `shadow`, which any pack may use."""
