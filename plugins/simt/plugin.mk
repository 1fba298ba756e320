CUDA_PLUGINS += simt
simt_SOURCES := $(wildcard plugins/simt/*.cu)
# The driver compiles the PTX for every GPU that neither binary fits.
simt_GENCODE := -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 \
                -gencode arch=compute_75,code=compute_75
