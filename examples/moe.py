import gemmux
import numpy as np

tokens = np.ones((3, 128), np.float32)
gate, up = (gemmux.quantize(np.full((2, 64, 128), 7 / 128, np.float32), "int4_g128") for _ in range(2))  # 2 experts
down = np.ones((2, 128, 64), np.float32)

# Token 2 goes to expert 0, and all three go to expert 1.
offsets, gather = np.array([1, 4], np.int32), np.array([2, 0, 1, 2], np.int32)
inner = gemmux.gated_linear(tokens, gate, up, activation="relu", offsets=offsets, gather=gather)  # [4, 64]
rows = gemmux.grouped_linear(inner, down, offsets)  # [4, 128]
print(rows[0, 0])  # 3136.0
