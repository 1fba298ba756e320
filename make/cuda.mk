# Finds the CUDA toolkit, and whether it works.

# Clusters often keep a path in the environment's CUDA, which is not meant for us.
CUDA := $(or $(filter yes no,$(CUDA)),auto)
ifeq ($(filter auto yes no,$(CUDA)),)
$(error CUDA is "$(CUDA)", but must be auto, yes or no; CUDA_HOME names the toolkit's folder)
endif

NVCC ?= $(if $(CUDA_HOME),$(CUDA_HOME)/bin/nvcc,$(or $(shell command -v nvcc),/usr/local/cuda/bin/nvcc))
NVCC := $(NVCC)
CUDA_ROOT := $(or $(CUDA_HOME),$(patsubst %/bin/,%,$(dir $(realpath $(shell command -v $(NVCC))))),/usr/local/cuda)

# NVIDIA's installer, conda and the distributions each lay the toolkit out in their own way.
cuda_folder = $(patsubst %/,%,$(dir $(firstword $(wildcard $(addprefix $(CUDA_ROOT)/,$(1))))))
CUDA_INCLUDE := $(call cuda_folder,include/cuda_runtime.h targets/*/include/cuda_runtime.h)
CUDA_CFLAGS := $(addprefix -isystem ,$(CUDA_INCLUDE))
CUDA_LIBS := $(addprefix -L,$(call cuda_folder,$(addsuffix /libcudart_static.a,lib64 lib targets/*/lib))) \
    -lcudart_static -lstdc++ -lrt
CUDA_LICENSE ?= $(firstword $(wildcard $(addprefix $(CUDA_ROOT)/,EULA.txt LICENSE dist-info/*cuda_runtime*/licenses/*) \
    /usr/share/doc/cuda-cudart-*/copyright /usr/share/doc/nvidia-cuda-dev/copyright))

# Building this program proves the toolkit; running it proves the driver.
GPU_PROBE := $(OBJ)/probe-gpu
ifneq ($(CUDA),no)
ifneq ($(filter-out clean help format lint,$(or $(MAKECMDGOALS),all)),)
HAVE_CUDA := $(shell make/probe-nvcc $(GPU_PROBE) $(NVCC) $(CUDA_FLAGS) $(NVCCFLAGS))
ifeq ($(CUDA)$(HAVE_CUDA),yes)
$(error CUDA=yes, but the CUDA plugins cannot be built)
else ifeq ($(HAVE_CUDA),)
$(info Going on with the CPU alone.)
endif
endif
endif

if_cuda = $(if $(HAVE_CUDA),$(1))

# The CUDA plugins that may run on compute capability $(1): code such as sm_90a runs on that one alone.
codes_of = $(filter code=%,$(subst $(COMMA), ,$($(1)_GENCODE)))
plugins_for_sm = $(foreach plugin,$(CUDA_PLUGINS),\
    $(if $(filter-out %a,$(call codes_of,$(plugin)))$(filter %_$(1)a,$(call codes_of,$(plugin))),$(plugin)))
