BUILD ?= build
CUDA_HOME ?= /usr/local/cuda
NVCC ?= $(CUDA_HOME)/bin/nvcc
CFLAGS ?= -O2 -g

OBJ := $(BUILD)/obj
PLUGIN_DIR := $(BUILD)/lib/gemmux/plugins
INCLUDES := -D_GNU_SOURCE -I. -Iinclude
HOST_FLAGS := -std=c11 -Wall -Wextra -Werror -fPIC -fvisibility=hidden -pthread $(INCLUDES) -MMD -MP
NVCC_FLAGS := -std=c++17 -O3 -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra -Xptxas -v -I. -Iinclude -MMD -MP
objects = $(patsubst %,$(OBJ)/%.o,$(1))

include $(wildcard plugins/*/plugin.mk)

.PHONY: all library
all: library $(foreach plugin,$(HOST_PLUGINS) $(CUDA_PLUGINS),$(PLUGIN_DIR)/$(plugin).so)
library: $(BUILD)/lib/libgemmux.so

$(OBJ)/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(CFLAGS) $(PLUGIN_CFLAGS) -c $< -o $@

$(OBJ)/%.cu.o: %.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) $(GENCODE) -c $< -o $@ 2>$@.log || { cat $@.log; exit 1; }

$(BUILD)/lib/libgemmux.so: $(call objects,$(wildcard core/*.c core/*/*.c dispatcher/*.c dispatcher/*/*.c))
	@mkdir -p $(@D)
	$(CC) -shared -pthread -Wl,-z,defs $^ -lcjson -ldl -lm -o $@

define plugin_rule
$(call objects,$($(1)_SOURCES)): GENCODE := $($(1)_GENCODE)
$(call objects,$($(1)_SOURCES)): PLUGIN_CFLAGS := $($(1)_CFLAGS)
$(PLUGIN_DIR)/$(1).so: $(call objects,$($(1)_SOURCES))
	@mkdir -p $$(@D)
	$$(CC) -shared -pthread -Wl,-z,defs,--version-script=plugins/plugin.map $$^ $(2) -ldl -lm -o $$@
endef
$(foreach plugin,$(HOST_PLUGINS),$(eval $(call plugin_rule,$(plugin))))
$(foreach plugin,$(CUDA_PLUGINS),$(eval $(call plugin_rule,$(plugin),-L$(CUDA_HOME)/lib64 -lcudart_static -lstdc++ -lrt)))

-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)
