PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# The public drives, for `models`, `references` and `bench`. models/README.md lists them.
DRIVES ?= ../shared/data/drives

.PHONY: demo test lint check-install check-pi check-boot check-language models references bench bench-savings install

demo: install
	$(BIN)/softpedal demo

# The workers fill the cores, so a library's own threads would only spin.
# With worksteal each runs neighbouring tests, which share their fixtures.
test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 3 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# As a Pi gets it: from a git URL into a new environment, with no extras, and run far from the checkout.
check-install:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && cd "$$scratch" && $(PYTHON) -m venv env && \
	env/bin/pip install -q -c "$(CURDIR)/constraints.txt" "git+file://$(CURDIR)" && \
	env/bin/softpedal demo --fast && env/bin/softpedal doctor --data data

# The wheels for Arm, Windows and macOS, and the installer with real wheels. PI_PYTHONS names the interpreters to try.
check-pi: install
	$(BIN)/python -m pytest -q -m downloads tests/whole/test_pi.py tests/trainer/card

# Boots cards in qemu, for over an hour. It needs root on Debian, and names the packages that are missing.
# ONLY=usb_storm picks scenarios, BOOT_ARCH=arm64 the processor, and BOOT_CACHE the folder for disks and screens.
check-boot: install
	$(BIN)/python -m pytest boot -s -v --tb=short --durations=0 -k "$(ONLY)"

# In an environment of its own, as PyTorch and the model take gigabytes.
check-language:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && $(PYTHON) -m venv "$$scratch" && \
	"$$scratch/bin/pip" install -q ".[trainer,language]" pytest openpyxl && "$$scratch/bin/python" -m pytest -q tests/trainer/repair_notes

models: install
	$(BIN)/softpedal-trainer factory $(DRIVES) --out models

# What the recorded drives are expected to give. Read the diff before you commit it.
references: install
	$(BIN)/python -m tests.support.references
	$(if $(wildcard $(DRIVES)),$(BIN)/python -m benchmarks.references $(DRIVES),@echo "$(DRIVES) is missing, so the real drives' references stay as they are.")

bench: install
	$(BIN)/python -m benchmarks $(DRIVES)

# In an environment of its own, as FASTSim needs an older Plotly than constraints.txt names.
bench-savings:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && $(PYTHON) -m venv "$$scratch" && \
	"$$scratch/bin/pip" install -q ".[trainer,bench]" && "$$scratch/bin/python" -m benchmarks $(DRIVES) savings

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[trainer,dev]"
	$(BIN)/python -m compileall -q edge
	touch $@
