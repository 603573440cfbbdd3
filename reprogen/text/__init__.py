"""Decode and parse text: Python, Markdown and tracebacks."""
