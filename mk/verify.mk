# Tests, linters and benchmarks. Each folder of tests/ with test_*.c files becomes one Criterion program.
UNIT_FOLDERS := $(sort $(patsubst tests/%/,%,$(dir $(wildcard tests/*/test_*.c))))
UNIT_PROGRAMS := $(UNIT_FOLDERS:%=$(BUILD)/unit/%)
TEST_SUPPORT := $(call objects_of,$(call sources_in,tests/support))
SANITIZE := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer
PYTEST = BENCHMARK_TRAIN_BIN=$(abspath $(BIN)) BENCHMARK_TRAIN_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest

# A folder links the harness unless it sets UNIT_PARTS_<folder> and UNIT_LIBS_<folder>.
define unit_program
$(BUILD)/unit/$(1): $(call objects_of,$(wildcard tests/$(1)/*.c)) $(TEST_SUPPORT) \
		$(or $(UNIT_PARTS_$(1)),$(HARNESS_PARTS))
	$$(call link,$$(or $$(UNIT_LIBS_$(1)),$$(HARNESS_LIBS)) $$(call libraries,criterion))
endef
$(foreach folder,$(UNIT_FOLDERS),$(eval $(call unit_program,$(folder))))

.PHONY: test test-programs test-built sanitized-programs test-sanitized lint lint-tools format bench
test: ## install what is missing, build, and run the tests
	@sh scripts/install-packages.sh build test
	@+$(SUBMAKE) test-programs
	@+$(MAKE) test-built

test-programs: $(PROGRAMS) $(UNIT_PROGRAMS) $(TEST_HELPERS)

# These compute for long and wait for nothing, so they can run in the time that the end-to-end tests leave.
LONG_UNIT_PROGRAMS := $(addprefix $(BUILD)/unit/,gate stats trainer)
run_each = for program in $(1); do echo "  TEST  $$program"; $$program || exit 1; done
test-built:
	@$(call run_each,$(filter-out $(LONG_UNIT_PROGRAMS),$(UNIT_PROGRAMS)))
	@bash scripts/beside.sh 'export OMP_WAIT_POLICY=passive; $(call run_each,$(LONG_UNIT_PROGRAMS))' \
		env $(PYTEST) -n $$(($(JOBS) < 4 ? 6 : 8)) $(PYTEST_FLAGS)

# The tests' own arithmetic works on copies. What reads the product's memory stays under the sanitizers.
$(BUILD)/tests/trainer/reference.o $(addprefix $(BUILD)/tests/cuda/stand_in/,convolution.pic.o cublas.pic.o): \
	FILE_FLAGS += -O3 -fno-sanitize=all

SANITIZED = BUILD=$(BUILD)/sanitized BIN=$(BUILD)/sanitized/bin CFLAGS='-O1 -g1' VARIANT_FLAGS='$(SANITIZE)'
sanitized-programs:
	@+$(SUBMAKE) $(SANITIZED) test-programs

test-sanitized: sanitized-programs ## the tests under ASan and UBSan
	@+ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 BENCHMARK_TRAIN_SANITIZED=1 \
		$(MAKE) $(SANITIZED) test-built

lint: ## formatters, linters and type checkers (FILES='a.c b.py' for a few)
	@JOBS=$(JOBS) PYTHON=$(PYTHON) LINT_CPPFLAGS='$(PROJECT_CPPFLAGS) $(LINT_CPPFLAGS)' \
		LINT_WITHOUT_HEADERS='$(LINT_WITHOUT_HEADERS)' bash scripts/lint.sh check $(FILES)

lint-tools:
	@PYTHON=$(PYTHON) bash scripts/lint.sh install

format: ## rewrite the sources in the project's format
	@PYTHON=$(PYTHON) bash scripts/lint.sh format $(FILES)

# One after another, because each needs the machine to itself.
bench: ## speed and memory beside peers; each part is also a bench-* target
	@for part in $(BENCH_TARGETS); do $(MAKE) $$part || status=1; done; exit $${status:-0}

.PHONY: release-tree
# It runs under a made-up host name, since every record holds one.
release-tree: $(BIN)/benchmark_train $(BUILD)/fake-nvml/libnvidia-ml.so.1 torch ## store this version's output tree in tests/releases/, for later versions to open
	$(Q)TORCH_PYTHON=$(TORCH_PYTHON) unshare --map-root-user --uts \
		sh -c 'hostname example && $(PYTEST) tests/releases/make_tree.py $(PYTEST_FLAGS)'
