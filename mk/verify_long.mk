# The checks that take too long for every change: the stress trials and the fuzzers.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/targets/*.c)))
TRAINER_FUZZ_TARGETS := model images
# Instrumented loops cannot be vectorised, of which clang would warn at each one.
FUZZING := BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g1 -Wno-pass-failed' \
	VARIANT_FLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'

.PHONY: stress stress-trials fuzz fuzzers
stress: ## as root: stress-trials, then fuzz
	@+$(MAKE) stress-trials
	@+$(MAKE) fuzz

stress-trials: ## as root: kills, crowds, full disks, a long night and the limits
	@sh scripts/install-packages.sh build test stress
	@+$(SUBMAKE) all
	$(Q)$(PYTEST) -s $(addprefix tests/stress/,disks.py limits.py endurance.py) $(PYTEST_FLAGS)

fuzz: ## libFuzzer on each reader, for FUZZ_SECONDS of CPU time (FUZZ_TARGETS='log suite' for a few)
	@sh scripts/install-packages.sh build test fuzz
	@+$(SUBMAKE) $(BIN)/benchmark_train
	@+$(SUBMAKE) $(FUZZING) fuzzers
	$(Q)FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_TARGETS='$(FUZZ_TARGETS)' $(PYTEST) -n $(JOBS) -rPf tests/fuzz/fuzz.py

fuzzers: $(FUZZ_TARGETS:%=$(BUILD)/fuzzers/%/fuzzer)

FUZZ_SUPPORT := $(call objects_of,tests/fuzz/fuzz.c tests/fuzz/mutate.c)
$(FUZZ_SUPPORT): FILE_FLAGS += -fno-sanitize=fuzzer-no-link

$(TRAINER_FUZZ_TARGETS:%=$(BUILD)/fuzzers/%/fuzzer): $(BUILD)/fuzzers/%/fuzzer: $(BUILD)/tests/fuzz/targets/%.o \
		$(FUZZ_SUPPORT) $(TRAINER_PARTS)
	$(call link,-fsanitize=fuzzer $(TRAINER_LIBS))

$(BUILD)/fuzzers/%/fuzzer: $(BUILD)/tests/fuzz/targets/%.o $(FUZZ_SUPPORT) \
		$(call objects_of,tests/fuzz/plans.c tests/parsers/properties.c tests/sources/properties.c) \
		$(HARNESS_PARTS)
	$(call link,-fsanitize=fuzzer $(HARNESS_LIBS))
