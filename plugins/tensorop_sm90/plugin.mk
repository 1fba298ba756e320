CUDA_PLUGINS += tensorop_sm90
tensorop_sm90_SOURCES := $(wildcard plugins/tensorop_sm90/*.cu plugins/tensorop_sm90/*/*.cu \
    plugins/common/hopper/host/*.cu plugins/common/split_k/*.cu plugins/common/simt/*.cu) plugins/common/layer/strips.cu
# wgmma exists only on sm_90a, so PTX for later GPUs would be of no use.
tensorop_sm90_GENCODE := -gencode arch=compute_90a,code=sm_90a
tensorop_sm90_TUNED := yes
