# The tests, all found by their place and name:
#   tests/AREA/test_THING.c or .cu    a suite of the runner
#   tests/doubles/NAME.c or .cu       a shared object, $(BUILD)/tests/doubles/NAME.so
#   tests/programs/NAME.c             a program, $(BUILD)/tests/programs/NAME
#   examples/NAME.c                   a program, $(BUILD)/examples/NAME
# Any other source under tests/ is linked into the runner.
.PHONY: test test-programs

suites_in = $(patsubst test_%,%,$(filter test_%,$(basename $(notdir $(1)))))
buildable = $(filter %.c $(call if_cuda,%.cu),$(1))

TEST_SOURCES := $(sort $(shell find tests -name '*.c' -o -name '*.cu'))
ALL_SUITES := $(call suites_in,$(TEST_SOURCES))
# A build with sanitizers compiles only the suites that it runs.
TEST_SOURCES := $(filter-out $(foreach suite,$(filter-out $(or $(BUILT_SUITES),%),$(ALL_SUITES)),%/test_$(suite).c \
    %/test_$(suite).cu),$(TEST_SOURCES))
DOUBLE_SOURCES := $(call buildable,$(wildcard tests/doubles/*))
PROGRAM_SOURCES := $(wildcard tests/programs/*.c examples/*.c)
RUNNER_SOURCES := $(filter-out $(DOUBLE_SOURCES) $(PROGRAM_SOURCES),$(call buildable,$(TEST_SOURCES)))
PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(PROGRAM_SOURCES))

TEST_FLAGS := -I$(OBJ) $(CHECK_CFLAGS) $(call if_cuda,-DTEST_WITH_CUDA) \
    -DTEST_SOURCE_FROM_BUILD='"$(shell realpath -m --relative-to=$(BUILD) .)"'
SUITE_LIST := $(patsubst %,SUITE(%),$(call suites_in,$(RUNNER_SOURCES))) \
    $(patsubst %,UNBUILT_SUITE(%),$(call suites_in,$(filter-out $(RUNNER_SOURCES),$(TEST_SOURCES))))
$(eval $(call file_holding,$(OBJ)/test-settings,TEST_FLAGS))
$(eval $(call file_holding,$(OBJ)/suites.def,SUITE_LIST))

$(call objects,$(TEST_SOURCES)): $(CHECK_FETCHED) $(OBJ)/test-settings
$(call objects,$(TEST_SOURCES)): OWN_FLAGS := $(TEST_FLAGS)
$(call objects,$(TEST_SOURCES)): GENCODE := -gencode arch=compute_75,code=compute_75 -gencode arch=compute_90,code=sm_90
$(call objects,$(TEST_SOURCES)): CUDA_FLAGS += $(filter-out -pthread,$(CHECK_CFLAGS))
$(OBJ)/tests/main.c.o: $(OBJ)/suites.def
.SECONDARY: $(call objects,$(DOUBLE_SOURCES))

# These see the headers of a release, which are never edited, and cannot reach today's.
FROZEN_HEADERS := tests/abi/v1 tests/abi/v2
$(call objects,tests/doubles/first_abi.c tests/programs/first_abi.c): \
    HOST_FLAGS := $(patsubst -Iinclude,-Itests/abi/v1,$(HOST_FLAGS))
$(call objects,tests/programs/second_abi.c): HOST_FLAGS := $(patsubst -Iinclude,-Itests/abi/v2,$(HOST_FLAGS))

# The library with nothing hidden, so that tests can call its internals. It is not installed.
$(LIB)/libgemmux_internal.so: $(LIBRARY_OBJECTS)
	$(call step,LINK,$@) $(LIBRARY_LINK) -o $@

$(BUILD)/tests/run: $(call objects,$(RUNNER_SOURCES) $(filter-out cli/main.c,$(COMMAND_SOURCES))) \
    $(LIB)/libgemmux_internal.so
	$(call step,LINK,$@) $(LINK) $^ -Wl,-rpath,'$$ORIGIN/../lib' $(CHECK_LIBS) \
	    $(if $(filter %.cu.o,$^),$(CUDA_LIBS)) -ldl -lm -o $@

$(BUILD)/tests/doubles/%.so: $(OBJ)/tests/doubles/%.c.o
	$(call step,LINK,$@) $(LINK) -shared $^ $(OWN_LDFLAGS) -ldl -lm -o $@

$(BUILD)/tests/doubles/every_input.so: $(call plugin_objects,cpu,$(filter-out %/plugin.c,$(cpu_SOURCES)))

# Once a test has opened a fake driver, the library's own dlopen finds it under the real one's name.
$(patsubst %,$(BUILD)/tests/doubles/%.so,fake_cuda old_cuda simulated_gpu): OWN_LDFLAGS := -Wl,-soname,libcuda.so.1

$(BUILD)/tests/doubles/%.so: $(OBJ)/tests/doubles/%.cu.o
	$(call step,LINK,$@) $(LINK) -shared $^ $(CUDA_LIBS) -ldl -lm -o $@

# A program that calls no gemmux function stands for one that was never linked with it.
$(PROGRAMS): $(BUILD)/%: $(OBJ)/%.c.o $(LIB)/$(SONAME)
	$(call step,LINK,$@) $(LINK) -Wl,--as-needed $^ -Wl,-rpath,'$$ORIGIN/'$$(realpath --relative-to=$(@D) $(LIB)) -ldl -lm -o $@

test-programs: all $(BUILD)/tests/run $(PROGRAMS) $(patsubst %,$(BUILD)/%.so,$(basename $(DOUBLE_SOURCES)))

# A GPU that the CUDA plugins cannot use is hidden, so that its tests count as skipped.
test: test-programs
	$(QUIET)set -f; $(or $(call if_cuda,$(GPU_PROBE) >/dev/null),false) || export CUDA_VISIBLE_DEVICES=; \
	    $(BUILD)/tests/run $(SUITES)
