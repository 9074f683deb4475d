# Installing and packing. It is read after mk/, when PROGRAMS is complete.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*PROJECT_VERSION "\(.*\)"/\1/p' base/version.h)
EXECUTABLES := benchmark_train reference_train
MODULES = $(filter %.so,$(PROGRAMS))
DESCRIPTIONS := $(foreach name,$(EXECUTABLES),$(BUILD)/share/$(name).1 $(BUILD)/share/$(name).bash)
test-programs: $(DESCRIPTIONS)
ROOT = $(DESTDIR)$(PREFIX)
DIST_NAME = benchmark_train-$(VERSION)-$(shell uname -m)

$(BUILD)/describe/benchmark_train: $(BUILD)/packaging/describe.o $(HARNESS_PARTS)
	$(call link,$(HARNESS_LIBS))

$(BUILD)/describe/reference_train: $(BUILD)/packaging/describe.o $(TRAINER_PARTS)
	$(call link,$(TRAINER_LIBS))

$(BUILD)/share/%.1: $(BUILD)/describe/%
	$(Q)mkdir -p $(@D) && $< man > $@

$(BUILD)/share/%.bash: $(BUILD)/describe/%
	$(Q)mkdir -p $(@D) && $< bash > $@

.PHONY: install uninstall deb dist test-install
install: $(PROGRAMS) $(DESCRIPTIONS) ## install under $(DESTDIR)$(PREFIX), by default /usr/local
	$(Q)for name in $(EXECUTABLES); do \
		install -D $(BIN)/$$name "$(ROOT)/bin/$$name" && \
		install -D -m 644 $(BUILD)/share/$$name.1 "$(ROOT)/share/man/man1/$$name.1" && \
		install -D -m 644 $(BUILD)/share/$$name.bash "$(ROOT)/share/bash-completion/completions/$$name" || exit 1; \
	done
	$(Q)$(if $(MODULES),install -D -m 644 -t "$(ROOT)/lib/benchmark_train" $(MODULES))
	$(Q)for file in README.md CHANGELOG.md LICENSE $$(find docs configs -type f) $(wildcard bench/torch_t*.py trainer/models/*.yaml); do \
		install -D -m 644 $$file "$(ROOT)/share/doc/benchmark-train/$$file" || exit 1; \
	done
	@echo "Installed in $(ROOT)"

uninstall: ## remove what `make install` put there
	$(Q)for name in $(EXECUTABLES); do \
		rm -f "$(ROOT)/bin/$$name" "$(ROOT)/share/man/man1/$$name.1" "$(ROOT)/share/bash-completion/completions/$$name"; \
	done
	$(Q)rm -rf "$(ROOT)/lib/benchmark_train" "$(ROOT)/share/doc/benchmark-train"

deb: ## a Debian package, in build/
	@sh scripts/install-packages.sh build package
	@rm -rf $(BUILD)/deb
	@+$(SUBMAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	$(Q)sh packaging/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

dist: ## a bundle with its own libraries that runs from any folder, in build/
	@sh scripts/install-packages.sh build package
	@rm -rf $(BUILD)/dist
	@+$(SUBMAKE) install DESTDIR=$(BUILD)/dist/$(DIST_NAME) PREFIX=
	$(Q)sh packaging/bundle.sh $(BUILD)/dist/$(DIST_NAME) $(BUILD)/$(DIST_NAME).tar.gz

test-install: torch ## as root: the README's commands, install, deb, dist, the probe and clang, on bare Debian systems
	@sh scripts/install-packages.sh test install
	$(Q)TORCH_PYTHON=$(TORCH_PYTHON) $(PYTEST) -s tests/project/installs.py $(PYTEST_FLAGS)
