"""What is sent to a service: requests, where they come from, and the client that sends them."""
