# `make help` lists the targets. Each area's own rules are in mk/.
BUILD ?= build
BIN ?= bin
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# The system's Python is the one that sees the packages which `make test` installs.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
JOBS ?= $(shell nproc)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory --no-builtin-rules
Q := $(if $(V),,@)
SUBMAKE = $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# VARIANT_FLAGS is for builds that differ as a whole, such as the sanitised one.
PROJECT_CPPFLAGS = -I. -D_GNU_SOURCE $(CPPFLAGS)
PROJECT_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers -pthread $(CFLAGS) $(VARIANT_FLAGS)
sources_in = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c'))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(1))
libraries = $(shell $(PKG_CONFIG) --libs $(1))

define link
@mkdir -p $(@D)
@echo "  LINK  $@"
$(Q)$(CC) $(PROJECT_CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $(filter %.o,$^) $(filter %.a,$^) $(1) $(LDLIBS)
endef

define compile
@mkdir -p $(@D)
@echo "  CC    $<"
$(Q)$(CC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) $(FILE_FLAGS) -MMD -MP -c -o $@ $<
endef

# $(call embed,NAME,FILES) makes $(BUILD)/generated/NAME.o, which defines embedded_files.
define embed
$(BUILD)/generated/$(1).c: FORCE
	$$(call write_if_changed,sh scripts/embed.sh $(2); echo "/* $$$$(cat /dev/null $(2) | cksum) */")
$(BUILD)/generated/$(1).c: $(2)
endef

define write_if_changed
@mkdir -p $(@D)
$(Q)($(1)) > $@.new && if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
endef

$(BUILD)/%.o: %.c
	$(compile)

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	$(compile)

$(BUILD)/%.a:
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/generated/commit.c: FORCE
	$(call write_if_changed,echo "const char build_commit[] = \"$$(test -e .git && git rev-parse -q --verify HEAD)\";")

$(BUILD)/libbase.a: $(call objects_of,$(call sources_in,base)) $(BUILD)/generated/commit.o

include $(sort $(wildcard mk/*.mk)) packaging/package.mk
# Found by their objects, since the programs that tests install under $(BUILD) have folders named *.d.
-include $(patsubst %.o,%.d,$(shell find $(BUILD) -name '*.o' 2>/dev/null))

.PHONY: all run clean help FORCE
all: $(PROGRAMS) ## build the programs into bin/

run: ## install what is missing, build, and benchmark MobileNetV2
	@sh scripts/install-packages.sh build
	@+$(SUBMAKE) all >&2
	@$(BIN)/benchmark_train configs/MobileNetV2.txt benchmark_train dynamic_bs8_fp32_DP_N1C1

clean: ## remove what was built
	rm -rf $(BUILD) $(BIN)

help: ## list the targets
	@grep -h -E '^[a-z-]+:.* ## ' Makefile mk/*.mk packaging/package.mk | sed -E 's/:.* ## /\t/' | sort | expand -t 20
	@echo
	@echo "INSTALL_PACKAGES=no installs no system packages; V=1 shows the commands."
