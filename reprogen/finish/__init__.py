"""Make a reduced program fit to publish: anonymise it, seed it, put it on its device and confirm it."""
