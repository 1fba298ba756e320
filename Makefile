BUILD ?= build
CUDA ?= yes
CUDA_HOME ?= /usr/local/cuda
NVCC ?= $(CUDA_HOME)/bin/nvcc
CFLAGS ?= -O2 -g

OBJ := $(BUILD)/obj
LIB := $(BUILD)/lib
PLUGIN_DIR := $(LIB)/gemmux/plugins
INCLUDES := -D_GNU_SOURCE -I. -Iinclude
HOST_FLAGS := -std=c11 -Wall -Wextra -Werror -fPIC -fvisibility=hidden -pthread $(INCLUDES) -MMD -MP
NVCC_FLAGS := -std=c++17 -O3 -compress-mode=size -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra -Xptxas -v -I. -Iinclude -MMD -MP
CUDA_LIBS := -L$(CUDA_HOME)/lib64 -lcudart_static -lstdc++ -lrt
objects = $(patsubst %,$(OBJ)/%.o,$(1))
if_cuda = $(if $(filter yes,$(CUDA)),$(1))

CUDA_INCLUDE := $(CUDA_HOME)/include
include $(wildcard plugins/*/plugin.mk)

LIBRARY_OBJECTS := $(call objects,$(wildcard core/*.c core/*/*.c dispatcher/*.c dispatcher/*/*.c))
BENCH_OBJECTS := $(call objects,$(wildcard bench/*.c bench/*/*.c))
CLI_OBJECTS := $(call objects,$(wildcard cli/*.c cli/*/*.c))
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

.PHONY: all library test test-programs clean FORCE
.PRECIOUS: $(OBJ)/%.c.o $(OBJ)/%.cu.o
all: library $(BUILD)/bin/gemmux $(patsubst %,$(PLUGIN_DIR)/%.so,$(HOST_PLUGINS) $(call if_cuda,$(CUDA_PLUGINS)))
library: $(LIB)/libgemmux.so

$(OBJ)/%.c.o: %.c
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(HOST_FLAGS) $(CFLAGS) $(OWN_FLAGS) -c $< -o $@

$(OBJ)/%.cu.o: %.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) $(GENCODE) -c $< -o $@ 2>$@.log || { cat $@.log; exit 1; }

# The version script hides the internals, so that the tests can link the same objects without it.
$(LIBRARY_OBJECTS): OWN_FLAGS := -fvisibility=default -fno-semantic-interposition
$(OBJ)/dispatcher/json.c.o: OWN_FLAGS += $(shell pkg-config --cflags libcjson)
$(OBJ)/dispatcher/shipped.c.o: configs/default.json

$(OBJ)/libgemmux.map: $(wildcard include/gemmux/*.h)
	@mkdir -p $(@D)
	@{ echo 'GEMMUX_0.1 { global:'; cat $^ | tr '\n' ' ' | grep -oP 'GEMMUX_API [\w *]*?\Kgemmux_\w+(?=\()' | sed 's/$$/;/'; echo 'local: *; };'; } >$@

$(LIB)/libgemmux.so: $(LIBRARY_OBJECTS) $(OBJ)/libgemmux.map
	@mkdir -p $(@D)
	@$(CC) -shared -pthread $(LDFLAGS) -Wl,-z,defs,-z,nodelete,-soname,libgemmux.so,--version-script=$(OBJ)/libgemmux.map $(LIBRARY_OBJECTS) -lcjson -ldl -lm -o $@

$(LIB)/libgemmux_internal.so: $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	@$(CC) -shared -pthread $(LDFLAGS) -Wl,-z,defs,-soname,$(@F) $^ -lcjson -ldl -lm -o $@

$(OBJ)/commit.h: FORCE
	@mkdir -p $(@D)
	@echo "#define GEMMUX_COMMIT \"$$(git describe --always --dirty 2>/dev/null || echo unknown)\"" >$@.new
	@cmp -s $@.new $@ || cp $@.new $@
$(OBJ)/cli/bench.c.o: $(OBJ)/commit.h
$(OBJ)/cli/bench.c.o: OWN_FLAGS := -include $(OBJ)/commit.h

$(BUILD)/bin/gemmux: $(CLI_OBJECTS) $(BENCH_OBJECTS) $(LIB)/libgemmux.so
	@mkdir -p $(@D)
	@$(CC) -pthread $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN/../lib' -ldl -lm -o $@

$(BUILD)/examples/%: $(OBJ)/examples/%.c.o $(LIB)/libgemmux.so
	@mkdir -p $(@D)
	@$(CC) -pthread $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN/../lib' -lm -o $@

define plugin_rule
$(call objects,$($(1)_SOURCES)): GENCODE := $($(1)_GENCODE)
$(call objects,$($(1)_SOURCES)): OWN_FLAGS := $(3) $($(1)_CFLAGS)
$(PLUGIN_DIR)/$(1).so: $(call objects,$($(1)_SOURCES))
	@mkdir -p $$(@D)
	@$$(CC) -shared -pthread $$(LDFLAGS) -Wl,-z,defs,--version-script=plugins/plugin.map $$^ $(2) -ldl -lm -o $$@
endef
$(foreach plugin,$(HOST_PLUGINS),$(eval $(call plugin_rule,$(plugin))))
$(foreach plugin,$(CUDA_PLUGINS),$(eval $(call plugin_rule,$(plugin),$(CUDA_LIBS),-isystem $(CUDA_HOME)/include)))

TEST_FILES := $(sort $(shell find tests -name '*.c' -o -name '*.cu'))
BUILT_TEST_FILES := $(filter %.c $(call if_cuda,%.cu),$(TEST_FILES))
suites_in = $(patsubst test_%,%,$(filter test_%,$(basename $(notdir $(1)))))
outside_runner = $(foreach file,$(filter tests/plugins/% tests/programs/%,$(1)),$(if $(call suites_in,$(file)),,$(if $(word 4,$(subst /, ,$(file))),,$(file))))
APART := $(call outside_runner,$(BUILT_TEST_FILES))
RUNNER_FILES := $(filter-out $(APART),$(BUILT_TEST_FILES))
TEST_PLUGINS := $(patsubst %,$(BUILD)/%.so,$(basename $(filter tests/plugins/%,$(APART))))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(filter tests/programs/%.c,$(APART)))

$(call objects,$(TEST_FILES)): OWN_FLAGS := -I$(OBJ) $(call if_cuda,-DTEST_WITH_CUDA) -DTEST_SOURCE_FROM_BUILD='"$(shell realpath -m --relative-to=$(BUILD) .)"'
$(call objects,$(TEST_FILES)): GENCODE := -gencode arch=compute_80,code=compute_80 -gencode arch=compute_90,code=sm_90
$(OBJ)/tests/main.c.o: $(OBJ)/suites.def

$(OBJ)/suites.def: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' $(patsubst %,'SUITE(%)',$(call suites_in,$(BUILT_TEST_FILES))) $(patsubst %,'UNBUILT_SUITE(%)',$(call suites_in,$(filter-out $(BUILT_TEST_FILES),$(TEST_FILES)))) >$@.new
	@cmp -s $@.new $@ || cp $@.new $@

$(BUILD)/tests/run: $(call objects,$(RUNNER_FILES)) $(BENCH_OBJECTS) $(filter-out %/main.c.o,$(CLI_OBJECTS)) $(LIB)/libgemmux_internal.so
	@mkdir -p $(@D)
	@$(CC) -pthread $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN/../lib' $(shell pkg-config --libs check) $(if $(filter %.cu,$(RUNNER_FILES)),$(CUDA_LIBS)) -ldl -lm -o $@

$(BUILD)/tests/plugins/%.so: $(OBJ)/tests/plugins/%.c.o
	@mkdir -p $(@D)
	@$(CC) -shared -pthread $(LDFLAGS) $^ -ldl -lm -o $@

$(BUILD)/tests/plugins/%.so: $(OBJ)/tests/plugins/%.cu.o
	@mkdir -p $(@D)
	@$(CC) -shared -pthread $(LDFLAGS) $^ $(CUDA_LIBS) -ldl -lm -o $@

$(BUILD)/tests/programs/%: $(OBJ)/tests/programs/%.c.o $(LIB)/libgemmux.so
	@mkdir -p $(@D)
	@$(CC) -pthread $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN/../../lib' -ldl -lm -o $@

test-programs: all $(BUILD)/tests/run $(TEST_PLUGINS) $(TEST_PROGRAMS) $(EXAMPLES)
test: test-programs
	@$(BUILD)/tests/run $(SUITES)

clean:
	rm -rf $(BUILD)

-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)
