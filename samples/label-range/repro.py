# IndexError: Target 5 is out of bounds.
# torch 2.13.0+cpu, Python 3.11.7, Linux x86_64, CPU
# Confirmed: this file fails this way in a fresh interpreter, in an empty folder.
# Made by reprogen 0.1.0, checksum 89db71f6

import torch
from torch import nn

net = nn.Linear(4, 5)
criterion = nn.CrossEntropyLoss()
X = torch.randn(12, 4)  # as at step 3, line 28
logits = net(X)
stars = torch.randint(1, 5, (12,))  # as at step 3, line 29
stars[0] = 5  # the largest value in the real data
criterion(logits, stars)
