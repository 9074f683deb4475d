# The log parser's benchmark.
BENCH_TARGETS += bench-parser

.PHONY: bench-parser bench-events test-writers
bench-parser: $(BIN)/benchmark_train ## parse's time and memory on 570 MB of log, beside ripgrep; and bench-events
	@sh scripts/install-packages.sh bench
	@+$(MAKE) bench-events
	$(Q)$(PYTHON) bench/parse.py $< $(BUILD)/bench/logs

# Set EVENTS_PYTHON or WRITERS_PYTHON to an interpreter that has the requirements, or they are installed under $(BUILD).
EVENTS_VENV := $(BUILD)/tensorboard
EVENTS_PYTHON ?= $(EVENTS_VENV)/bin/python
WRITERS_VENV := $(BUILD)/writers
WRITERS_PYTHON ?= $(WRITERS_VENV)/bin/python

$(EVENTS_VENV)/installed: bench/events-requirements.txt | $(BUILD)/uv/bin/uv
	$(call python_environment,$(PYTHON))

$(WRITERS_VENV)/installed: tests/sources/writers-requirements.txt | $(BUILD)/uv/bin/uv
	$(call python_environment,$(PYTHON))

bench-events: $(BIN)/benchmark_train $(if $(filter $(EVENTS_VENV)/%,$(EVENTS_PYTHON)),$(EVENTS_VENV)/installed) ## parse on a million scalars, beside TensorBoard's own reader
	$(Q)$(EVENTS_PYTHON) bench/events.py $< $(BUILD)/bench/logs

test-writers: $(BIN)/benchmark_train $(if $(filter $(WRITERS_VENV)/%,$(WRITERS_PYTHON)),$(WRITERS_VENV)/installed) ## parse and --watch on what TensorBoard's writers, MLflow, Jupyter and others really write
	@sh scripts/install-packages.sh test
	$(Q)WRITERS_PYTHON=$(abspath $(WRITERS_PYTHON)) $(PYTEST) tests/sources/real_writers.py $(PYTEST_FLAGS)
