import gemmux
import numpy as np

a = np.array([[1, 2, 3], [4, 5, 6]], np.float32)  # or PyTorch's, CuPy's or JAX's, on the CPU or a GPU
print(gemmux.matmul(a, a.T))  # [[14, 32], [32, 77]]
