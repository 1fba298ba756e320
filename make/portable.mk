# The tarball and the wheel, for machines as old as glibc 2.28. Their C files are compiled once more, against
# conda-forge's sysroot of that version. The CUDA objects need nothing newer, as the link proves, and are shared.
.PHONY: dist wheel portable

CONDA ?= $(firstword $(foreach client,micromamba mamba conda,$(shell command -v $(client))))
MACHINE := $(shell uname -m)
FETCHED_SYSROOT := $(abspath $(DEPS))/sysroot/$(MACHINE)-conda-linux-gnu/sysroot
SYSROOT ?= $(if $(and $(CONDA),$(filter-out none,$(FETCH))),$(FETCHED_SYSROOT))

$(FETCHED_SYSROOT):
	@echo "Fetching glibc 2.28 into $(DEPS)/sysroot; nothing is installed on the system."
	$(QUIET)$(CONDA) create --yes --quiet --prefix $(abspath $(DEPS))/sysroot --override-channels --channel conda-forge \
	    sysroot_linux-$(subst x86_,,$(MACHINE))=2.28 >/dev/null

# The compiler's own folders would lead it to the host's start files and libraries first. cJSON is the host's.
SYSROOT_LDFLAGS = -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64 -L$(SYSROOT)/lib64 \
    $(addprefix -Wl$(COMMA)-rpath-link$(COMMA),$(SYSROOT)/lib64 $(shell $(PKG_CONFIG) --variable=libdir libcjson 2>/dev/null))
SYSROOT_SETTINGS = BUILD=$(BUILD)/portable CUDA_OBJ=$(CUDA_OBJ) DEPS=$(DEPS) DIST_DIR=$(BUILD) \
    CFLAGS='$(CFLAGS) --sysroot=$(SYSROOT)' LDFLAGS='$(LDFLAGS) $(SYSROOT_LDFLAGS)'

dist wheel: portable
portable: all | $(SYSROOT)
	$(if $(SYSROOT),,@echo "There is no conda or SYSROOT, so the package will need a glibc as new as this machine's.")
	$(QUIET)$(MAKE) --no-print-directory $(addprefix host-,$(filter dist wheel,$(MAKECMDGOALS))) \
	    $(if $(SYSROOT),$(SYSROOT_SETTINGS))
