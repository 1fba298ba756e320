# Formatting and static checks. clang-tidy gets a target for each file, so that it runs in parallel.
CLANG_FORMAT ?= $(or $(shell command -v clang-format-14),clang-format)
CLANG_TIDY ?= clang-tidy

SOURCE_FOLDERS := $(wildcard bench cli core dispatcher docs examples include make plugins python tests)
FORMATTED := $(filter-out $(FROZEN_HEADERS:=/%),\
    $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh'))
PYTHON_FILES := $(shell find $(SOURCE_FOLDERS) -name '*.py' -o -name '*.pyi')
SHELL_FILES = cli/completion.bash $(shell grep -rlE --exclude='*.md' '^$(HASH)!/bin/(ba)?sh' .ci $(SOURCE_FOLDERS))
TIDIED := $(sort $(filter %.c,$(LIBRARY_SOURCES) $(DROPIN_SOURCES) $(COMMAND_SOURCES) $(TEST_SOURCES) \
    $(PROGRAM_SOURCES) $(EXTENSION_SOURCES) $(wildcard cli/templates/*) \
    $(foreach plugin,$(HOST_PLUGINS) $(if $(CUDA_INCLUDE),$(CUDA_PLUGINS)),$($(plugin)_SOURCES))))

.PHONY: lint lint-rooms lint-format lint-shell lint-python format $(TIDIED:%=tidy/%)
lint: lint-rooms lint-format lint-shell lint-python $(TIDIED:%=tidy/%)

lint-rooms:
	$(QUIET)make/check-rooms

lint-format:
	$(QUIET)$(CLANG_FORMAT) --dry-run --Werror $(FORMATTED)

lint-shell:
	$(QUIET)shellcheck --severity=warning $(SHELL_FILES)

lint-python:
	$(QUIET)ruff check $(PYTHON_FILES)
	$(QUIET)ruff format --check $(PYTHON_FILES)
	$(QUIET)mypy $(filter-out tests/%,$(PYTHON_FILES))

# clang-tidy counts the warnings that it hides in system headers, so its output is shown only when it fails.
$(TIDIED:%=tidy/%): tidy/%: $(OBJ)/suites.def $(OBJ)/commit.h $(CJSON_FETCHED) $(CHECK_FETCHED)
	$(QUIET)echo "  TIDY  $*"; report=$$($(CLANG_TIDY) --quiet $* -- $(C_LANGUAGE) $(CJSON_CFLAGS) $(CUDA_CFLAGS) \
	    $(TEST_FLAGS) $(DROPIN_FLAGS) $(if $(filter python/%,$*),$(PYTHON_CFLAGS)) -include $(OBJ)/commit.h 2>&1) || \
	    { printf '%s\n' "$$report" >&2; exit 1; }

format:
	$(QUIET)$(CLANG_FORMAT) -i $(FORMATTED)
