"""Running one trial on a service, and recording what happened."""
