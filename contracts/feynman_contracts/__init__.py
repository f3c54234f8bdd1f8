"""The executable contracts: one pack for each frozen document."""
