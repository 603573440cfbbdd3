"""Recognise and mask what must not be published: paths, tokens and exact numbers."""
