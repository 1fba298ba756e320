HASH := \#
COMMA := ,
QUIET := $(if $(V),,@)

sources_in = $(wildcard $(2:%=$(1)/%/*.c))
objects = $(patsubst %.c,$(OBJ)/%.c.o,$(patsubst %.cu,$(CUDA_OBJ)/%.cu.o,$(1)))
# Those of plugin $(1), or of its files $(2). Each plugin compiles the files of plugins/common for itself.
plugin_objects = $(call objects,$(patsubst plugins/common/%,plugins/$(1)/common/%,$(or $(2),$($(1)_SOURCES))))
plugin_files = $(patsubst %,$(PLUGIN_DIR)/%.so,$(1))

# Starts a recipe's line: makes the target's folder, and says what is being done.
step = $(QUIET)mkdir -p $(@D) && $(if $(V),,printf '  %-6s%s\n' $(1) $(2) &&)

same_text = $(and $(findstring $(strip $(1)),$(strip $(2))),$(findstring $(strip $(2)),$(strip $(1))))

# The rule for file $(1), which holds the value of the variable named $(2), and is written only when that changes.
define file_holding
$(1): $(if $(call same_text,$(file <$(1)),$($(2))),,FORCE)
	$$(shell mkdir -p $$(@D))$$(file >$$@,$$($(2)))
endef
