# PyTorch for the twins and the peers. A rule that needs it depends on `torch` and runs $(TORCH_PYTHON).
# Set TORCH_PYTHON to an interpreter that has bench/torch-requirements.txt, or it is installed under $(BUILD).
TORCH_VENV := $(BUILD)/torch
TORCH_PYTHON ?= $(abspath $(TORCH_VENV))/bin/python

.PHONY: torch
torch: $(if $(filter $(abspath $(TORCH_VENV))/%,$(TORCH_PYTHON)),$(TORCH_VENV)/installed)

$(TORCH_VENV)/installed: bench/torch-requirements.txt | $(BUILD)/uv/bin/uv
	$(call python_environment,$(PYTHON))

# uv installs the gigabytes of PyTorch several times faster than pip, and shares them between environments.
$(BUILD)/uv/bin/uv:
	@sh scripts/install-packages.sh bench
	$(PYTHON) -m venv $(BUILD)/uv
	$(BUILD)/uv/bin/pip install -q uv

# Makes the target's folder an environment of that Python, with the requirements of the first prerequisite.
# Where Python may not write bytecode, PyTorch would otherwise take three times as long at every start.
define python_environment
$(BUILD)/uv/bin/uv venv -q --allow-existing --python $(1) $(@D)
$(BUILD)/uv/bin/uv pip install -q --compile-bytecode --system-certs --python $(@D)/bin/python -r $<
@touch $@
endef
