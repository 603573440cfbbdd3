"""The names that a post uses before it has them."""

from excerpts import program_of

from reprogen.inputs.posts.names import in_running_order, with_missing_imports


def test_definitions_move_up_but_other_assignments_do_not():
    notes = []
    program = in_running_order(program_of("Net(x)\nx = f()\nclass Net:\n    pass"), set(), notes)
    assert program.code == "class Net:\n    pass\nNet(x)\nx = f()\n"
    assert notes == ["Moved line 3 above its first use."]


def test_imports_are_added_where_the_use_fits():
    code = "tqdm.tqdm(Adam(nn.ReLU(), models, np.pi))\n"
    program = with_missing_imports(program_of(code), {"np"}, [])
    assert program.code == f"import tqdm\nfrom torch.optim import Adam\nfrom torch import nn\n{code}"
