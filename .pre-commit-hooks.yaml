- id: reprogen-check
  name: reprogen check
  description: Check that issue templates and stored repros can be run by anyone.
  entry: reprogen check
  language: python
  files: '(^|/)(ISSUE_TEMPLATE/[^/]+\.(md|ya?ml)|repros?/[^/]+\.(py|md)|(?!test_)([^/]+[-_])?repro([-_][^/]+)?\.py)$'
  # reprogen depends on torch, which the check never imports and which is a download of several GB.
  # With --no-deps pip installs this list alone, so it names the dependencies of these packages too.
  # The pins keep that list complete, and black's style the same for everyone.
  additional_dependencies:
    - --no-deps
    - black==26.12.0
    - click>=8.1
    - filelock>=3.12
    - markdown-it-py~=4.4
    - mdurl
    - mypy-extensions
    - packaging
    - pathspec>=1
    - platformdirs
    - pyflakes~=4.1
    - pytokens~=0.4.0
    - PyYAML~=6.0
    - webencodings
