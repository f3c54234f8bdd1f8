"""Platform webhooks and callbacks: decisions D-01 to D-04 and the protocol beneath them."""
