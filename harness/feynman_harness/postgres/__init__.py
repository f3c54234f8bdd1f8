"""PostgreSQL for a run: a throwaway server, and a database for each need."""
