"""`reprogen check` and `reprogen init`.

The pre-commit hook runs this where neither torch nor libcst is installed. Parsers and black are imported
where a file first needs them, since their start-up is most of a run.
"""
