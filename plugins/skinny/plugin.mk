CUDA_PLUGINS += skinny
skinny_SOURCES := $(wildcard plugins/skinny/*.cu plugins/skinny/*/*.cu)
# From SM 90 the kernels use PDL and clusters, so later GPUs need the PTX of that version.
skinny_GENCODE := -gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_90,code=[sm_90,compute_90]'
skinny_TUNED := yes
