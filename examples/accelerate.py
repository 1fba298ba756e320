import gemmux.torch
import torch

model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.GELU(), torch.nn.Linear(2048, 512))
model.to("cuda" if torch.cuda.is_available() else "cpu")
print(gemmux.torch.accelerate(model))  # 2 of 2 layers now run on gemmux.
