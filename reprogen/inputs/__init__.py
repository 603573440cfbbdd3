"""Get a failing run: from the user's script, from code that someone sent, or from a saved recording."""
