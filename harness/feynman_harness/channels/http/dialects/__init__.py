"""The providers' wire formats. Each module reads one kind of request, and words a `Completion` as its answer."""
