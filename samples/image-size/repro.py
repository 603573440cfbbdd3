# RuntimeError: mat1 and mat2 shapes cannot be multiplied (8x4096 and 3136x64)
# torch 2.13.0+cpu, Python 3.11.7, Linux x86_64, CPU
# Confirmed: this file fails this way in a fresh interpreter, in an empty folder.
# Made by reprogen 0.1.0, checksum 06030ebc

import torch
import torch.nn as nn


class TileNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 16, 3, padding=1)
        self.pool = nn.MaxPool2d(2)
        self.fc = nn.Linear(16 * 14 * 14, 64)

    def forward(self, x):
        x = self.pool(self.conv(x))
        return self.fc(x.flatten(1))


model = TileNet()
photos = torch.randn(8, 1, 32, 32)  # as at step 1, line 53
model(photos)
