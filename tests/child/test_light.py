"""Per-sample code trades its probes for stores, and the recording must not show it."""

import gc
import weakref

import pytest

from reprogen.child.instrument import PROBE
from reprogen.child.light import LightProbes
from reprogen.child.recorder import Recorder

ROWS = '''
class Base:
    def __len__(self): return 5000

def scaled(value, *, by=2):
    """A helper."""
    if value % 2:
        return 0
    return value * by

class Rows(Base):
    __offset = 3
    def __getitem__(self, index):
        total = scaled(index) + self.__offset + super().__len__()
        for turn in (1, 2):
            total += max(turn, index, key=lambda n: -n)
            try:
                total += 1 // (index % 2)
            except ZeroDivisionError:
                continue
        squares = sum([n * n for n in range(index % 3, 4) if n != index])
        share = squares / (4321 - index)
        return f"{total} {share}"
'''


def load(source, *, light):
    recorder = Recorder(hold_tensors=True)
    probes, names = LightProbes(recorder), {PROBE: recorder.probe, "__name__": __name__}
    if light:
        recorder.on_busy = probes.lighten
    recorder.files.append(("m", "m.py", source))
    exec(recorder.compile(0), names)
    return recorder, probes, names


def read_until_it_fails(*, light):
    recorder, probes, names = load(ROWS, light=light)
    rows = []
    with pytest.raises(ZeroDivisionError) as raised:
        rows.extend(names["Rows"]())
    probes.settle()
    began = next(site.time for site in recorder.sites if site.key[:2] == ("b", 14))
    in_last_call = {site.key: repr(site.value) for site in recorder.sites if site.time > began}
    in_last_call = {
        key: text for key, text in in_last_call.items() if not text.startswith(("('def", "('class"))
    }
    return rows, raised.traceback[-1].lineno, in_last_call, sum(site.count for site in recorder.sites)


def test_the_failing_call_is_recorded_alike_with_far_fewer_probes():
    *light, light_probes = read_until_it_fails(light=True)
    *full, full_probes = read_until_it_fails(light=False)
    assert light == full
    assert "4321" in light[2].values()
    assert light_probes < 0.7 * full_probes


def test_a_dataset_is_let_go_when_other_code_runs():
    _, _, names = load(ROWS + "def other(): return Base", light=True)
    rows = names["Rows"]()
    alive = weakref.ref(rows)
    for index in range(3000):
        rows[index]
    del rows
    names["other"]()
    gc.collect()
    assert alive() is None


def test_a_file_still_closes_when_its_last_name_goes(tmp_path):
    source = """
class Notes:
    def __getitem__(self, index):
        open(path, "w").write(str(index))
        return int(open(path).read())
"""
    _, _, names = load(source, light=True)
    names["path"] = tmp_path / "note"
    assert [names["Notes"]()[index] for index in range(2100)] == list(range(2100))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_late_odd_sample_is_reproduced(generate, runs_once_fixed, workers):
    result = generate(f"""
        def read(i):
            return torch.randn(9 if i == 4321 else 40)
        class Clips(torch.utils.data.Dataset):
            def __len__(self): return 5000
            def __getitem__(self, i):
                return read(i).abs().unfold(0, 16, 8).mean()
        for batch in torch.utils.data.DataLoader(Clips(), 100, num_workers={workers}): pass
    """)
    assert (result.status, result.level) == ("confirmed", "model")
    assert "def __getitem__" in result.code
    assert "(9)" in result.code
    assert runs_once_fixed(result.code, r"unfold\(0, 16", "unfold(0, 8"), result.code
