"""Needs conformer==0.3.2. A speech encoder."""

import torch
from conformer import Conformer

features = torch.load("data.pt")[:, :960].reshape(-1, 20, 48)
model = Conformer(dim=48, depth=3, dim_head=16, heads=3, conv_kernel_size=7)
optimizer = torch.optim.Adam(model.parameters())
for batch in features.split(6):
    optimizer.zero_grad()
    (model(batch) - batch).square().mean().backward()
    optimizer.step()
