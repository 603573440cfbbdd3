# IndexError: Target 5 is out of bounds.
# torch 2.13.0+cpu, Python 3.11.7, Linux x86_64, CPU
# Confirmed: this file fails this way in a fresh interpreter, in an empty folder.
# Made by reprogen 0.1.0, checksum 70a1f0b7

import torch
from torch import nn

linear = nn.Linear(32, 5)
criterion = nn.CrossEntropyLoss()
x = torch.rand(12, 32)
stars = torch.randint(1, 5, (12,))  # as at step 3, line 29
stars[0] = 5  # the largest value in the real data
logits = linear(x)
criterion(logits, stars)
