CUDA_PLUGINS += triangular_cuda
triangular_cuda_SOURCES := $(wildcard plugins/triangular_cuda/*.cu)
# From SM 90 the kernels use PDL, so later GPUs need PTX that has the wait in it.
triangular_cuda_GENCODE := -gencode arch=compute_75,code=compute_75 -gencode arch=compute_80,code=sm_80 \
                           -gencode 'arch=compute_90,code=[sm_90,compute_90]'
triangular_cuda_TUNED := yes
