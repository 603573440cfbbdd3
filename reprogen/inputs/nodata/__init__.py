"""Stand-ins for the data that a program lacks, and the search for those that fit.

`filler` holds the flow. The program is adapted to this machine (`machine`, `conventional_names`, `sources`).
What needs missing data is cut out and leaves holes (`taint`, `holes`, `cutting`, by what `uses` says of each
name). A `sketch` fills the holes with a guess. `search` runs one guess after another, starting from `clues`
and going on by `next_guesses`. What is known of particular libraries is in `knowledge.idioms`.

A step that edits takes a `Program` and returns one, and adds what the user should be told to `notes`.
A node's mark holds its line in the input, and a statement's mark any comment for the repro.
"""
