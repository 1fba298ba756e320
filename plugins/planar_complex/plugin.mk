CUDA_PLUGINS += planar_complex
planar_complex_SOURCES := $(wildcard plugins/planar_complex/*.cu plugins/common/hopper/host/*.cu plugins/common/split_k/*.cu \
    plugins/common/ampere/*.cu)
planar_complex_GENCODE := -gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_90,code=[sm_90,compute_90]'
planar_complex_TUNED := yes
# wgmma exists on sm_90a alone.
$(call plugin_objects,planar_complex,$(filter-out %/ampere.cu plugins/common/ampere/%,$(planar_complex_SOURCES))): \
    override GENCODE := -gencode arch=compute_90a,code=sm_90a
