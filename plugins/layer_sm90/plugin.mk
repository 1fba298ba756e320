CUDA_PLUGINS += layer_sm90
layer_sm90_SOURCES := $(wildcard plugins/layer_sm90/*.cu plugins/layer_sm90/host/*.cu) \
    plugins/common/hopper/host/tensor_map.cu plugins/common/layer/strips.cu
layer_sm90_GENCODE := -gencode arch=compute_90a,code=sm_90a
layer_sm90_TUNED := yes
