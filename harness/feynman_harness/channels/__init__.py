"""What a service talks to, seen from outside: each channel can watch, hold and break its traffic."""
