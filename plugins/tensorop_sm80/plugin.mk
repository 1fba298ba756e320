CUDA_PLUGINS += tensorop_sm80
tensorop_sm80_SOURCES := $(wildcard plugins/tensorop_sm80/*.cu plugins/tensorop_sm80/ragged/*.cu plugins/common/ampere/*.cu)
# SM 86 and 89 run the code for SM 80. From SM 90 the kernels use PDL, so later GPUs need PTX that has the wait.
tensorop_sm80_GENCODE := -gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_90,code=[sm_90,compute_90]'
tensorop_sm80_TUNED := yes
$(call objects,plugins/tensorop_sm80/fp8.cu): override GENCODE := $(subst _80,_89,$(tensorop_sm80_GENCODE))
