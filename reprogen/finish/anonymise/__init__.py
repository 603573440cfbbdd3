"""The last word on what is published: every program, and the original's message, comes through here."""
