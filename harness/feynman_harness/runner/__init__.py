"""Running packs: the catalogue, the pytest plugin and the isolated runner."""
