"""A pasted post as a program: its code, the repairs that it needs, and the error that it reports."""
