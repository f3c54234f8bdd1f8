"""Recording traffic: a proxy in front of the service, and a file that is safe to commit."""
