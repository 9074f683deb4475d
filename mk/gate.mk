# The gate beside Apache Otava. Set OTAVA_PYTHON to an interpreter that has bench/gate-requirements.txt,
# or it is installed under $(BUILD).
OTAVA_VENV := $(BUILD)/otava
OTAVA_PYTHON ?= $(OTAVA_VENV)/bin/python
BENCH_TARGETS += bench-gate

$(OTAVA_VENV)/installed: bench/gate-requirements.txt
	@sh scripts/install-packages.sh bench
	$(PYTHON) -m venv $(OTAVA_VENV)
	$(OTAVA_VENV)/bin/pip install -q -r $<
	@touch $@

.PHONY: bench-gate
bench-gate: $(BIN)/benchmark_train $(if $(filter $(OTAVA_VENV)/%,$(OTAVA_PYTHON)),$(OTAVA_VENV)/installed) ## change points and check's time beside Otava
	$(OTAVA_PYTHON) bench/gate.py $< $(GATE_FLAGS)

BENCH_TARGETS += bench-nights

.PHONY: bench-nights
bench-nights: $(BIN)/benchmark_train torch ## real nights and trials of ab, idle and beside a neighbour (NIGHTS_FLAGS=--help)
	$(Q)$(PYTHON) bench/nights.py $< $(TORCH_PYTHON) $(NIGHTS_FLAGS)
