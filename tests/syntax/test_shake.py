"""What is left of a large project before libcst parses it."""

from textwrap import dedent

import pytest

from reprogen.runner.pool import Job
from reprogen.syntax.shake import shaken

FILES = {
    "zoo/__init__.py": "from .cats import *\nfrom .dogs import *\nfrom .shelf import build\n",
    "zoo/shelf.py": """
        BUILDERS = {}
        UNUSED = [1, 2]
        def shelve(builder):
            BUILDERS[builder.__name__] = builder
            return builder
        def build(name):
            if name == "default":
                name = "tabby"
                print(name)
            elif not name:
                raise ValueError
            return BUILDERS[name]()
    """,
    "zoo/cats.py": '''
        from .shelf import shelve
        NOTE = """a

        b"""
        @shelve
        def tabby(size=1):
            return NOTE
        @shelve
        def manx():
            return 2
    ''',
    "zoo/dogs.py": """
        import math
        from .shelf import shelve
        def card(n):
            return {"legs": n}
        CARDS = {"pug": card(4)}
        for name in CARDS:
            CARDS[name]["tail"] = 1
        math.tau = 6
        @shelve
        def pug():
            return CARDS["pug"]
    """,
}


@pytest.fixture(scope="module")
def left(pool):
    files = {name: dedent(text).lstrip().encode() for name, text in FILES.items()}
    (outcome,) = pool.run([Job('import zoo\nzoo.build("tabby") + 1', 30, observed=True, files=files)])
    return dict(zip((f.module for f in outcome.recording.files), shaken(outcome.recording), strict=True))


def test_a_block_that_never_ran_is_one_pass_and_the_rest_keeps_its_numbers(left):
    assert {number: line for number, line in left["zoo.shelf"].items() if number == 2 or number > 6} == {
        7: '    if name == "default":',
        8: "        pass",
        10: "    elif not name:",
        11: "        pass",
        12: "    return BUILDERS[name]()",
    }


def test_what_a_registry_gave_stays_with_all_that_it_names(left):
    assert list(left["zoo.cats"].values()) == dedent(FILES["zoo/cats.py"]).lstrip().split("\n")[:7]


def test_a_module_that_only_filled_a_registry_keeps_only_its_effect_on_a_library(left):
    assert [line for line in left["zoo.dogs"].values() if "import" not in line] == ["math.tau = 6"]
