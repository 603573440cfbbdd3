"""Needs mambapy==1.2.0. A state-space model with a parallel scan."""

import torch
from mambapy.mamba import Mamba, MambaConfig

series = torch.load("data.pt")[:, :480].reshape(-1, 20, 24)
model = Mamba(MambaConfig(d_model=24, n_layers=2))
optimizer = torch.optim.AdamW(model.parameters())
for batch in series.split(6):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(batch[:, :-1]), batch[:, 1:]).backward()
    optimizer.step()
