"""Needs perceiver-pytorch==0.8.8. An image classifier."""

import torch
from perceiver_pytorch import Perceiver

images = torch.load("data.pt")[:, :360].reshape(-1, 10, 12, 3)
labels = torch.arange(len(images)) % 5
model = Perceiver(num_freq_bands=4, depth=2, max_freq=10.0, num_latents=14, latent_dim=32, num_classes=5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for x, y in zip(images.split(6), labels.split(6), strict=True):
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
