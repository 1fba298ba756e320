CUDA_PLUGINS += pack
pack_SOURCES := $(wildcard plugins/pack/*.cu)
# From SM 90 the kernels use PDL, so later GPUs need PTX that has the wait in it.
pack_GENCODE := -gencode arch=compute_75,code=compute_75 -gencode arch=compute_80,code=sm_80 \
                -gencode 'arch=compute_90,code=[sm_90,compute_90]'
pack_TUNED := yes
