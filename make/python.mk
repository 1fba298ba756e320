# The Python package: $(PACKAGE) holds it, around a copy of the installed tree. python/backend.py packs that.
.PHONY: python host-wheel test-python

PYTHON ?= python3
PACKAGE := $(BUILD)/python/gemmux
EXTENSION_SOURCES := $(wildcard python/extension/*.c)
PYTHON_INCLUDE = $(shell '$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))')
# Debian keeps pyconfig.h under the parent folder, which a sysroot hides.
PYTHON_CFLAGS = -isystem '$(PYTHON_INCLUDE)' -idirafter '$(PYTHON_INCLUDE)/..'

$(call objects,$(EXTENSION_SOURCES)): OWN_FLAGS = $(PYTHON_CFLAGS)

$(OBJ)/_core.abi3.so: $(call objects,$(EXTENSION_SOURCES)) $(LIB)/$(SONAME)
	$(call step,LINK,$@) $(LINK) -shared $^ -Wl,-rpath,'$$ORIGIN/prefix/lib' -o $@

# A wheel cannot hold a symbolic link, so a linker script stands in for it.
python: all $(OBJ)/_core.abi3.so
	$(QUIET)rm -rf $(PACKAGE) && mkdir -p $(PACKAGE)
	$(QUIET)cp -R python/gemmux/. $(OBJ)/_core.abi3.so $(PACKAGE)
	$(call bundle_tree,$(PACKAGE)/prefix)
	$(QUIET)cd $(PACKAGE)/prefix/lib && rm libgemmux.so && echo 'INPUT($(SONAME))' >libgemmux.so

host-wheel: python
	$(QUIET)'$(PYTHON)' python/backend.py $(PACKAGE) '$(DIST_DIR)'

test-python: python test-programs
	$(QUIET)PYTHONPATH=$(abspath $(BUILD)/python) GEMMUX_TEST_BUILD=$(abspath $(BUILD)) '$(PYTHON)' -m pytest tests/python
