import gemmux
import numpy as np

x, weight, bias = np.ones((4, 7, 16), np.float32), np.ones((32, 16), np.float32), np.zeros(32, np.float32)
hidden = gemmux.linear(x, weight, bias, activation="relu")  # [4, 7, 32]
scores = gemmux.einsum("bsd,btd->bst", hidden, hidden)  # [4, 7, 7]
print(scores[0, 0, 0])  # 8192.0

with gemmux.Context(kernel="cpu/portable", threads=1):
    print(gemmux.explain(x, weight.T).kernel)  # cpu/portable
