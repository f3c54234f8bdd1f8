"""Platform webhooks in, and signed callbacks out, in each conversation's order (D-01 to D-04)."""
