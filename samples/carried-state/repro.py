# RuntimeError: Expected hidden size (1, 5, 24), got [1, 16, 24]
# torch 2.13.0+cpu, Python 3.11.7, Linux x86_64, CPU
# Confirmed: this file fails this way in a fresh interpreter, in an empty folder.
# Made by reprogen 0.1.0, checksum cdbf3ab4

import torch
from torch import nn

rnn = nn.GRU(1, 24, 1, batch_first=True)
levels = torch.randn(16, 12, 1)  # as at step 4, line 15
levels_2 = torch.randn(5, 12, 1)  # as at step 4, line 15
out, state = rnn(levels, None)
rnn(levels_2, state)
