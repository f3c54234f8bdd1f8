"""Old against new: the same traffic on separate databases, and everything that it causes compared."""
