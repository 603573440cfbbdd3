"""What a program reads, and where it writes."""

import libcst as cst
import pytest
from excerpts import program_of

from reprogen.inputs.nodata.sources import Files, in_own_folder


def test_files_are_written_and_read_back_in_the_own_folder():
    code = """
        if first:
            os.makedirs("/out")
        torch.save(net, "/out/a.pt")
        torch.load('/out/a.pt')
        np.save("b.npy", x)
    """
    notes = []
    program = in_own_folder(program_of(code), notes)
    assert program.code == "torch.save(net, 'saved1')\ntorch.load('saved1')\nnp.save(\"b.npy\", x)\n"
    assert notes == ["Kept its files in a scratch folder: lines 2-4."]


@pytest.mark.parametrize(
    ("code", "is_missing"),
    [
        ("np.load('a.npy')", True),
        ("text = path.read_text()", True),
        ("open('a.txt', 'w')", False),
        ("torch.load('a.pt')\ntorch.save(x, \"a.pt\")", False),
        ("settings = json.load(open('config.json'))", False),
        ("rows = json.load(open('rows.json'))", True),
    ],
)
def test_which_files_are_missing(code, is_missing):
    program = program_of(code)
    assert any(map(Files([program], ["config.json"]).is_missing_for, program.find(cst.Call))) is is_missing
