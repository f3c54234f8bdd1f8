"""A target: its file, its packs, and the running stack around it."""
