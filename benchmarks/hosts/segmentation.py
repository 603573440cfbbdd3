"""Needs unet==0.8.1. A U-Net with many options."""

import torch
from unet import UNet2D

scans = torch.load("data.pt")[:, :768].reshape(-1, 1, 24, 32)
masks = (scans[:, 0] > 0).long()
model = UNet2D(num_encoding_blocks=3, out_channels_first_layer=8, padding=True, residual=True)
optimizer = torch.optim.Adam(model.parameters())
for x, y in zip(scans.split(6), masks.split(6), strict=True):
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
