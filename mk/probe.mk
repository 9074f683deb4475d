# The probe's tests on real frameworks, and its cost. harness.mk compiles its Python in.
BENCH_TARGETS += bench-probe
FRAMEWORKS_VENV := $(BUILD)/frameworks
OLDEST_VENV := $(BUILD)/torch-oldest
# A version that uv finds or fetches, or an interpreter's path.
OLDEST_PYTHON ?= 3.8
PYTORCH_TESTS := tests/probe/test_pytorch.py tests/probe/test_counting.py tests/ab/test_ab_pytorch.py \
	tests/live/test_pytorch_profiles.py

$(FRAMEWORKS_VENV)/installed: tests/probe/frameworks-requirements.txt | $(BUILD)/uv/bin/uv
	$(call python_environment,$(PYTHON))

$(OLDEST_VENV)/installed: tests/probe/oldest-requirements.txt | $(BUILD)/uv/bin/uv
	$(call python_environment,$(OLDEST_PYTHON))

.PHONY: test-probe test-probe-frameworks test-planted bench-probe
test-probe: $(BIN)/benchmark_train $(BUILD)/unit/probe torch ## install PyTorch, and run the probe's tests that need it
	$(Q)TORCH_PYTHON=$(TORCH_PYTHON) $(PYTEST) -n 3 $(PYTORCH_TESTS) $(PYTEST_FLAGS)
	$(Q)TORCH_PYTHON=$(TORCH_PYTHON) $(BUILD)/unit/probe

test-probe-frameworks: $(BIN)/benchmark_train $(addsuffix /installed,$(FRAMEWORKS_VENV) $(OLDEST_VENV)) \
		$(if $(filter $(abspath $(PADDLE_VENV))/%,$(PADDLE_PYTHON)),$(PADDLE_VENV)/installed)
	@sh scripts/install-packages.sh test
	$(Q)FRAMEWORKS_PYTHON=$(abspath $(FRAMEWORKS_VENV))/bin/python PYTHON_WITH_PADDLE=$(PADDLE_PYTHON) \
		TORCH_PYTHON=$(abspath $(OLDEST_VENV))/bin/python \
		$(PYTEST) -rP tests/probe/frameworks.py tests/live/frameworks.py $(PYTORCH_TESTS) $(PYTEST_FLAGS)

test-planted: $(BIN)/benchmark_train torch ## plant regressions in a PyTorch repository, and check the causes that ab names
	$(Q)TORCH_PYTHON=$(abspath $(TORCH_PYTHON)) $(PYTEST) -rP tests/live/planted.py $(PYTEST_FLAGS)

bench-probe: $(BIN)/benchmark_train torch ## what the probe adds to a step, by ab
	$(Q)$(PYTHON) bench/probe_cost.py $(BIN)/benchmark_train $(TORCH_PYTHON)
