CUDA_PLUGINS += simt
simt_SOURCES := $(wildcard plugins/simt/*.cu plugins/simt/*/*.cu plugins/common/simt/*.cu)
# SM 75 has only the general and the extended kernel. From SM 90 the others use PDL, so later GPUs need PTX that has the wait in it.
simt_GENCODE := -gencode arch=compute_75,code=compute_75 -gencode arch=compute_80,code=sm_80 \
                -gencode 'arch=compute_90,code=[sm_90,compute_90]'
simt_TUNED := yes
