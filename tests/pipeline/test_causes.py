"""Failures whose cause lies further back than the failing batch shows. The user's fix must still apply."""

import re

import pytest

# For each: the script, the user's fix, and what the report must hold.
CASES = {
    "several bad labels, of which the error names the first": (
        """
        for x, y in load(8):
            labels = torch.tensor([int(n) for n in open("labels.txt").read().split()])
            nn.functional.cross_entropy(x, labels)
        """,
        (r"randn\(8, 2\)", "randn(8, 40)"),
        ["Target 7 is", "[0] = 7", "from 0 to 30"],
    ),
    "lengths in a list, of which the error names the first": (
        """
        lengths = [int(n) for n in open("labels.txt").read().split()]
        scores = torch.randn(5, 8, 3).log_softmax(2)
        for batch in zip([torch.ones(8, 1).long()], [lengths], open("labels.txt")):
            nn.CTCLoss()(scores, batch[0], batch[1], [1] * 8)
        """,
        (r"\[7\] \* 8", "[5] * 8"),
        ["got value 7"],
    ),
    "a length of zero, which chance would also draw": (
        """
        for x, y in load(8):
            lengths = torch.tensor([int(n) for n in open("labels.txt").read().split() * 3])
            nn.utils.rnn.pack_padded_sequence(torch.ones(30, 24, 2), lengths, enforce_sorted=False)
        """,
        (r"\] = 0", "] = 1"),
        ["randint(1, 31", "Without that"],
    ),
    "results that an ended loop collected": (
        """
        model, outputs = nn.Linear(2, 1), []
        for x, y in load(5):
            outputs.append(model(x).squeeze())
        torch.cat(outputs)
        """,
        (r"squeeze\(\)", "squeeze(1)"),
        ["[5] * 4 + [1]"],
    ),
    "a size that follows from values": (
        """
        def totals(index):
            return torch.bincount(index)
        pairs = torch.tensor([[int(n), 2 * i] for i, n in enumerate(open("labels.txt").read().split())])
        left, right = pairs.T
        torch.ones(40) + totals(right)
        """,
        (r"(bincount\(\w+)", r"\1, minlength=40"),
        ["bincount"],
    ),
    "the script's own dice, under its own seed": (
        """
        torch.manual_seed(3)
        table = torch.linspace(0, 1, 50)
        for epoch in range(99):
            for x, y in load(4):
                t = torch.randint(1, 51, (4,))
                table[t]
        """,
        ("1, 51", "0, 50"),
        ["manual_seed"],
    ),
    "an offset that adds up turn by turn": (
        """
        table, parts, offset = torch.ones(9), [], 0
        for width in (4, 6, 5):
            index = torch.zeros(2, width, dtype=torch.long)
            parts.append(index + offset)
            offset += index.size(1)
        table[torch.cat(parts, 1)]
        """,
        (r"size\(1\)", "size(0)"),
        ["offset +="],
    ),
    "a pointer that moves": (
        """
        class Queue(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("rows", torch.zeros(10, 2))
                self.register_buffer("pointer", torch.zeros(1, dtype=torch.long))
            def forward(self, x):
                at = int(self.pointer)
                self.rows[at : at + 4] = x[:4]
                self.pointer[0] = at + 4
        queue = Queue()
        for epoch in range(3):
            for x, y in load(4):
                queue(x)
        """,
        (r"\] = at \+ 4", "] = (at + 4) % 8"),
        ["pointer"],
    ),
    "the mask of a selection that does not divide": (
        """
        torch.manual_seed(1)
        for x, y in load(8):
            tokens = nn.Linear(2, 7)(x)
            visible = torch.rand(8, 7) > 0.6
            tokens[visible].view(8, -1)
        """,
        ("> 0.6", "> -1"),
        ["torch.rand(8, 7) >"],
    ),
    "a hook that hands an earlier batch on": (
        """
        model, seen = nn.Sequential(nn.Linear(2, 3), nn.ReLU()), {}
        model[1].register_forward_hook(lambda layer, given, out: seen.setdefault("relu", out.detach()))
        for x, y in load(5):
            nn.functional.cross_entropy(model(x), y.long().clamp(0, 1))
        """,
        (r"\.setdefault\(", ".__setitem__("),
        ["for size in"],
    ),
    "a function that is given a tensor and something from outside": (
        """
        import argparse
        def prepared(x, options):
            return x.float() if isinstance(options, argparse.ArgumentParser) else x
        for x, y in load(8):
            nn.Linear(2, 3)(prepared(x.swapaxes(0, 1), argparse.ArgumentParser()))
        """,
        (r"\.swapaxes\(0, 1\)", ""),
        ["swapaxes"],
    ),
    "groups of large ids, of which each thread would report another": (
        """
        torch.set_num_threads(1)
        ids = torch.tensor([510_000 + int(n) for n in open("labels.txt").read().split() * 6])
        group = ids.unique_consecutive(return_inverse=True)[1]
        torch.zeros(8, 16).index_add(0, group, torch.ones(48, 16))
        """,
        (r"zeros\(8,", "zeros(48,"),
        ["unique_consecutive"],
    ),
    "labels that a dataset works out": (
        """
        class Bands(torch.utils.data.Dataset):
            def __init__(self):
                self.rent = torch.tensor([float(n) for n in open("labels.txt").read().split()])
                self.edges = self.rent.quantile(torch.linspace(0, 1, 4))
            def __len__(self):
                return len(self.rent)
            def __getitem__(self, i):
                return torch.ones(3), torch.bucketize(self.rent[i], self.edges, right=True) - 1
        for x, band in torch.utils.data.DataLoader(Bands(), 4):
            nn.functional.cross_entropy(x, band)
        """,
        (", right=True", "[:-1], right=True"),
        ["bucketize"],
    ),
    "targets that a dataset counts in records that cannot stay": (
        """
        class Tags(torch.utils.data.Dataset):
            def __init__(self):
                self.clips = [open("labels.txt").read()] * 6
            def __len__(self):
                return len(self.clips)
            def __getitem__(self, i):
                ids = torch.tensor([len(word) for word in self.clips[i].split()])
                return torch.zeros(3).scatter_add(0, ids, torch.ones(8))
        for target in torch.utils.data.DataLoader(Tags(), 2):
            nn.functional.binary_cross_entropy(torch.rand(2, 3), target)
        """,
        ("scatter_add", "scatter"),
        ["scatter_add"],
    ),
    "a window that runs off its recording": (
        """
        class Windows(torch.utils.data.Dataset):
            def __init__(self):
                self.series = torch.tensor([float(n) for n in open("labels.txt").read().split()])
            def __len__(self):
                return 6
            def __getitem__(self, i):
                return self.series[i : i + 4]
        for window in torch.utils.data.DataLoader(Windows(), 3):
            window.sum()
        """,
        (r"i \+ 4", "i + 3"),
        ["i + 4"],
    ),
    "a builder that remembers its first width": (
        """
        DEFAULTS = {}
        def norm(width):
            DEFAULTS.setdefault("num_features", width)
            return nn.BatchNorm1d(**DEFAULTS)
        layers, before = [], 2
        for width in [int(n) for n in open("labels.txt").read().split()][4:6]:
            layers += [nn.Linear(before, width), norm(width)]
            before = width
        nn.Sequential(*layers)(torch.ones(4, 2))
        """,
        (r"\.setdefault\(", ".__setitem__("),
        ["setdefault"],
    ),
    "the results of a backward that autograd will count": (
        """
        class Split(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, scale):
                ctx.set_materialize_grads(False)
                return x * scale, x + scale
            @staticmethod
            def backward(ctx, first, second):
                return first + second, None
        Split.apply(torch.ones(2, requires_grad=True), 2.0)[0].sum().backward()
        """,
        (r"grads\(False", "grads(True"),
        ["materialize"],
    ),
    "a cache that an earlier turn filled": (
        """
        class Coordinates(nn.Module):
            def __init__(self):
                super().__init__()
                self.grids = {}
            def grid(self, size):
                if size.numel() not in self.grids:
                    self.grids[size.numel()] = torch.ones(size)
                return self.grids[size.numel()]
            def forward(self, x):
                return x + self.grid(x.shape)
        torch.save([torch.rand(3, 4), torch.rand(4, 3)], "pages.pt")
        model = Coordinates()
        for page in torch.load("pages.pt"):
            model(page)
        """,
        (r"\.numel\(\)", ""),
        ["grids"],
    ),
    "a branch that the data opens only after an earlier turn": (
        """
        class Guard:
            snapshot = None
            def see(self, layer, word):
                if int(word) > 20:
                    torch.set_rng_state(self.snapshot)
                self.snapshot = torch.get_rng_state().half()
        guard, layer = Guard(), nn.Linear(2, 2)
        for word in open("labels.txt").read().split():
            layer(torch.ones(2)).sum().backward()
            guard.see(layer, word)
        """,
        (r"\.half\(\)", ""),
        ["get_rng_state"],
    ),
    "labels that wrap round in a small type": (
        """
        ids = torch.tensor([int(n) * 7 for n in open("labels.txt").read().split()]).to(torch.int8)
        for (person,) in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(ids.long()), 8):
            nn.functional.one_hot(person, 211)
        """,
        ("int8", "int16"),
        ["int8"],
    ),
    "a generator that yields with gradients off": (
        """
        def guessed(teacher):
            with torch.no_grad():
                yield teacher(torch.ones(4, 2))
        student = nn.Linear(3, 1)
        for x in guessed(nn.Linear(2, 3)):
            student(x).sum().backward()
        """,
        ("no_grad", "enable_grad"),
        ["no_grad"],
    ),
    "a failure that counts the largest ids": (
        """
        ids = torch.tensor([int(n) for n in open("labels.txt").read().split()] * 4)
        torch.zeros(32).masked_scatter(ids >= 30, torch.ones(3))
        """,
        (">= 30", "> 30"),
        [">= 30"],
    ),
    "offsets that a collate function works out, and that nothing cures": (
        """
        def to_batch(baskets):
            sizes = torch.tensor([len(basket) for basket in baskets])
            return torch.cat(baskets), sizes.cumsum(0)
        baskets = [torch.arange(len(word) + 1) for word in open("labels.txt").read().split()]
        for items, offsets in torch.utils.data.DataLoader(baskets, 4, collate_fn=to_batch):
            nn.EmbeddingBag(3, 2)(items, offsets)
        """,
        (r"\.cumsum\(0\)", ".cumsum(0) * 0"),
        ["cumsum"],
    ),
    "a slice that trims the wrong axis": (
        """
        window, cache = 4, torch.zeros(2, 3, 4)
        cache = torch.cat([cache, torch.ones(2, 3, 1)], dim=2)[:, -window:]
        cache * torch.ones(window)
        """,
        (r"\[:, -", "[:, :, -"),
        ["[:, -"],
    ),
    "a second save that replaces the first": (
        """
        class Scale(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                ctx.save_for_backward(x * 2)
                return x * 2
            @staticmethod
            def backward(ctx, grad):
                x, twice = ctx.saved_tensors
                return grad * x * twice
        Scale.apply(torch.ones(2, requires_grad=True)).sum().backward()
        """,
        (r"\(x\)\n +ctx.save_for_backward\(", "(x, "),
        ["save_for_backward(x)"],
    ),
    "the arithmetic between an input and the values that are refused": (
        """
        counts = torch.tensor([float(n) + 2 for n in open("labels.txt").read().split()])
        keep = counts.sqrt()
        torch.bernoulli(keep)
        """,
        ("sqrt", "rsqrt"),
        ["sqrt"],
    ),
    "a clean-up that never takes place": (
        """
        layer, seen = nn.Linear(2, 3), []
        for _ in range(2):
            seen.clear()
            handles = [layer.register_forward_hook(lambda layer, given, out: seen.append(out))]
            layer(torch.ones(2))
            map(lambda handle: handle.remove(), handles)
            torch.cat(seen) + torch.ones(3)
        """,
        (r"(map\(.*)", r"list(\1)"),
        ["remove()"],
    ),
    "a sigmoid that the fixed call will need": (
        """
        model = nn.Sequential(nn.Linear(2, 16), nn.Linear(16, 1), nn.Sigmoid())
        for x, y in load(8):
            nn.BCELoss()(model(x), torch.ones(8, 1))
        """,
        (r"ones\(8", "ones(5"),
        ["Sigmoid"],
    ),
    "a derivative without its graph, in a closure": (
        """
        x, net = torch.rand(6, 1, requires_grad=True), nn.Sequential(nn.Linear(1, 1), nn.Tanh())
        def closure():
            u = net(x)
            slope = torch.autograd.grad(u, x, torch.ones_like(u), retain_graph=True)[0]
            return torch.autograd.grad(slope, x, torch.ones_like(slope))[0].sum()
        torch.optim.LBFGS(net.parameters()).step(closure)
        """,
        ("retain_graph", "create_graph"),
        ["With `create_graph=True`"],
    ),
    "a loop over the model's state, in a callback": (
        """
        class Quiet:
            def __call__(self, model): pass
        class Average:
            def __call__(self, model):
                for value in model.state_dict().values():
                    value.mul_(0.9)
        model = nn.BatchNorm1d(2)
        for x, y in load(7):
            for callback in [Quiet(), Average()]:
                callback(model)
        """,
        (r"value\.mul_", "value.float().mul_"),
        ["BatchNorm1d", "state_dict()", "in turn 1 of a loop."],
    ),
    "a custom backward, whose rest never ran": (
        """
        class Scale(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, factor):
                return x * factor
            @staticmethod
            def backward(ctx, grad):
                scaled = grad.diff(dim=0) * grad
                return scaled.clamp(-1, 1), None
        model = nn.Linear(2, 3)
        for x, y in load(7):
            Scale.apply(model(x), 2).sum().backward()
        """,
        (r"\.diff\(dim=0\)", ""),
        ["cause kept"],
    ),
    "a mode that evaluation left on": (
        """
        def evaluate(model, loader):
            torch.set_grad_enabled(False)
            return sum(model(x).sum().item() for x, y in loader)
        model = nn.Linear(2, 1)
        for epoch in range(3):
            for x, y in load(7):
                model(x).sum().backward()
            score = evaluate(model, load(7))
        """,
        (r"enabled\(False", "enabled(True"),
        ["With one turn"],
    ),
    "an array of objects": (
        """
        import numpy as np
        torch.tensor(np.loadtxt("labels.txt").astype(object))
        """,
        (r"\(object\)", "(float)"),
        [],
    ),
    "class weights in float64": (
        """
        import numpy as np
        weights = torch.from_numpy(np.loadtxt("labels.txt")[:3])
        model, criterion = nn.Linear(2, 3), nn.CrossEntropyLoss(weights)
        for x, y in load(7):
            criterion(model(x), y)
        """,
        ("float64", "float32"),
        ["`weights` is float64"],
    ),
    "an earlier transform of an array": (
        """
        import numpy as np
        class Flip:
            def __call__(self, image): return image[:, ::-1]
        class ToTensor:
            def __call__(self, image): return torch.from_numpy(image)
        class Images(torch.utils.data.Dataset):
            def __init__(self, stages):
                self.stages, self.all = stages, np.loadtxt("labels.txt").reshape(2, 2, 2)
            def __len__(self): return 2
            def __getitem__(self, i):
                image = self.all[i]
                for stage in self.stages:
                    image = stage(image)
                return image
        images = Images([Flip(), ToTensor()])
        for batch in torch.utils.data.DataLoader(images): pass
        """,
        ("::-1]", "::-1].copy()"),
        ["in turn 1 of a loop"],
    ),
    "the other party of a clash, which a function of the user's returns": (
        """
        def frames(x):
            return nn.functional.max_pool1d(nn.functional.avg_pool1d(x, 2), 4).permute(2, 0, 1)
        for x, y in load(7):
            x = x.repeat(1, 80).view(7, 1, 160)
            scores = frames(x)
            scores + torch.ones(x.size(2) // 4, 7, 1)
        """,
        (r"// 4\b", "// 8"),
        ["max_pool1d(", "avg_pool1d("],
    ),
    "labels that are computed before a loader hands them out": (
        """
        x, _ = load(21).dataset.tensors
        bins = torch.bucketize(x[:, 0], torch.linspace(0, x[:, 0].max(), 5)[1:], right=True)
        model = nn.Linear(2, 4)
        for xb, yb in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, bins), 21):
            nn.functional.cross_entropy(model(xb), yb)
        """,
        ("right=True", "right=False"),
        ["bucketize("],
    ),
    "a call that both parties pass through is no cure": (
        """
        maps = []
        def embed(x):
            maps.append(x.view(1, 2, 7))
            return torch.cat(maps * 3, dim=1).transpose(1, 2)[0]
        for x, y in load(7):
            torch.cdist(embed(x), embed(x))
        """,
        (r"maps.append\((.*)\)", r"maps[:] = [\1]"),
        ["maps.append("],
    ),
}


@pytest.mark.parametrize(("script", "fix", "keeps"), CASES.values(), ids=CASES)
def test_the_cause_is_in_the_repro(generate, runs_once_fixed, script, fix, keeps):
    result = generate(script, {"labels.txt": "1 7 0 30 9 12 21 4"})
    assert (result.status, result.level) == ("confirmed", "model"), result.code
    assert [part for part in keeps if part not in result.markdown] == [], result.markdown
    assert runs_once_fixed(result.code, *fix), result.code


def test_an_optimizers_state_keeps_its_groups_and_their_keys(generate, runs_once_fixed):
    script = """
        model = nn.Linear(2, 6)
        groups = [{"params": [model.weight]}, {"params": [model.bias]}]
        with open("Wurlitzer.pt", "wb") as as_by_an_earlier_run:
            torch.save({"opt": torch.optim.SGD(groups).state_dict()}, as_by_an_earlier_run)
        torch.optim.SGD([model.weight]).load_state_dict(torch.load("Wurlitzer.pt")["opt"])
    """
    fix = r"SGD\(\[model.weight\]\)", 'SGD([{"params": [model.weight]}, {"params": [model.bias]}])'
    result = generate(script)
    assert result.confirmed
    assert re.findall(r'"params": (\[.*?\])', result.code) == ["[0]", "[1]"]
    assert runs_once_fixed(result.code, *fix)


def test_a_batch_counts_as_read_whatever_the_loop_makes_of_it(generate):
    script = """
        for x, y in load(8):
            x, y = x * 2, y.long()
            nn.functional.cross_entropy(nn.Linear(2, 2)(x), y)
    """
    assert generate(script).cause_kept


def test_the_backward_whose_result_is_refused_stays(generate, runs_once_fixed):
    result = generate("""
        class Scale(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, scale):
                return x * scale
            @staticmethod
            def backward(ctx, grad):
                total = (grad * 2).sum(dim=1) / 2
                return grad, total
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("is_on", torch.tensor(False))
            def switch(self):
                self.is_on.fill_(True)
            def forward(self, x):
                return Scale.apply(x, scale) if self.is_on else x * scale
        net, scale = Net(), torch.ones(4, 1, requires_grad=True)
        for x, y in load(4):
            net.switch()
            net(x).sum().backward()
    """)
    assert runs_once_fixed(result.code, r"dim=1", "dim=1, keepdim=True")


def test_a_reset_that_misses_its_field_stays(generate):
    result = generate("""
        class Memory(nn.Module):
            past = None
            def forward(self, x):
                self.past = x if self.past is None else torch.cat([self.past, x])
                return self.past + x
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.memory = Memory()
            def forward(self, x):
                self.past = None
                return self.memory(x)
        net = Net()
        for step in range(3):
            net(torch.ones(3))
    """)
    assert re.search(r"\.past = None\n", result.code)


def test_no_cause_is_claimed_for_a_pointer_that_the_repro_has_as_a_number(generate):
    result = generate("""
        queue, pointer = torch.zeros(194, 2), torch.zeros(1, dtype=torch.long)
        for epoch in range(30):
            for x, y in load(8):
                at = int(pointer)
                queue[at : at + len(x)] = x
                pointer[0] = at + len(x)
    """)
    assert result.confirmed
    assert "pointer" in result.code or not result.cause_kept


def test_no_cause_is_claimed_for_offsets_that_lost_code_added_up(generate):
    result = generate("""
        def collate(rows):
            return torch.ones(len(rows) * 3).long(), torch.tensor([0] + [9] * (len(rows) - 1)).cumsum(0)
        bags = nn.EmbeddingBag(5, 2)
        rows = [row for x, y in load(4) for row in x]
        for items, offsets in torch.utils.data.DataLoader(rows, 4, collate_fn=collate):
            bags(items, offsets)
    """)
    assert result.confirmed
    assert "cumsum" in result.code or not result.cause_kept


def test_a_row_that_is_all_masked_and_the_softmax_that_makes_a_nan_of_it(generate, runs_once_fixed):
    script = """
        seen = torch.tensor([[sign == "x" for sign in line] for line in open("seen.txt").read().split()])
        scores = nn.Linear(3, 20)(torch.ones(3, 3)).masked_fill(~seen, float("-inf"))
        mixed = scores.softmax(-1) @ torch.randn(20)
        nn.BCELoss()(mixed.sigmoid(), torch.ones(3))
    """
    result = generate(script, {"seen.txt": f"{'x.' * 10} {'.' * 20} {'.x' * 10}"})
    assert "softmax" in result.code
    assert runs_once_fixed(result.code, r"\w+\[0\] = False.*", "")


def test_only_the_index_that_the_error_names_is_out_of_range(generate):
    script = """
        edges = torch.tensor([int(n) for n in open("edges.txt").read().split()])
        torch.ones(30, 4)[edges]
    """
    result = generate(script, {"edges.txt": " ".join(map(str, [3, 33, *range(40)]))})
    assert result.confirmed
    assert "randint(30, " in result.code


def test_no_cause_is_claimed_for_the_size_of_a_batch_that_lost_code_joined(generate):
    result = generate("""
        class Graphs(torch.utils.data.IterableDataset):
            def __iter__(self):
                for x, y in load(8):
                    yield torch.cat([x, x]), torch.ones(16, 2)
        for nodes, weights in torch.utils.data.DataLoader(Graphs(), None):
            nodes * weights
    """)
    assert result.confirmed
    assert "cat(" in result.code or not result.cause_kept


def test_to_stop_after_one_turn_is_no_proof_against_bad_values(generate):
    result = generate("""
        weight = nn.Parameter(torch.zeros(2))
        optimizer = torch.optim.SGD([weight], lr=float("inf"))
        for _ in range(2):
            torch.distributions.Normal(weight, 1.0).mean[0].backward()
            optimizer.step()
    """)
    assert result.confirmed
    assert "one turn" in result.what_matters[0].text
    assert not result.cause_kept


def test_a_nan_is_followed_back_through_the_weights_that_it_spoilt(generate, runs_once_fixed):
    fields = "\n".join(f"            self.block{n} = nn.Linear(6, 6)" for n in range(12))
    calls = "\n".join(f"            x = self.block{n}(x).tanh()" for n in range(12))
    result = generate(f"""
    class Policy(nn.Module):
        def __init__(self):
            super().__init__()
{fields}
            self.actor, self.critic = nn.Linear(6, 3), nn.Linear(6, 1)
        def forward(self, x):
{calls}
            choice = torch.distributions.Categorical(logits=self.actor(x))
            return choice.entropy().mean() + self.critic(x - x.mean(0)).log2().mean() + self.critic(x).sum()
    torch.manual_seed(0)
    policy = Policy()
    policy.critic.bias.data.fill_(-9)
    optimizer = torch.optim.SGD(policy.parameters(), lr=0.1)
    for _ in range(3):
        policy(torch.randn(16, 6)).square().backward()
        optimizer.step()
    """)
    assert result.cause_kept
    assert runs_once_fixed(result.code, r"\.log2\(\)", "")
    assert result.lines <= 25


def test_a_misspelt_constructor_stays_where_a_model_has_no_parameters(generate):
    result = generate("""
        class Net(nn.Module):
            def _init_(self):
                self.fc = nn.Linear(2, 2)
        torch.optim.SGD(Net().parameters())
    """)
    assert result.confirmed
    assert "def _init_" in result.code
