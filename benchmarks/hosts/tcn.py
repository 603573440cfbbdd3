"""Needs pytorch-tcn==1.2.3. A temporal convolutional network."""

import torch
from pytorch_tcn import TCN

signals = torch.load("data.pt")[:, :200].reshape(-1, 5, 40)
model = TCN(5, [12, 12, 18], kernel_size=3, use_skip_connections=True, output_projection=5)
optimizer = torch.optim.Adam(model.parameters())
for batch in signals.split(6):
    optimizer.zero_grad()
    torch.nn.functional.l1_loss(model(batch), batch.roll(-1, 2)).backward()
    optimizer.step()
