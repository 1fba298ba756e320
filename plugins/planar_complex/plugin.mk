CUDA_PLUGINS += planar_complex
planar_complex_SOURCES := $(wildcard plugins/planar_complex/*.cu plugins/common/hopper/*.cu)
planar_complex_GENCODE := -gencode arch=compute_90a,code=sm_90a
planar_complex_TUNED := yes
