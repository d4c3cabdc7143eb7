PYTHON ?= python3
BIN := .venv/bin
FSM3D_DATA ?= ../shared/data
BENCHMARKS := diagnose daemon paper_network training serial_text cuda interfaces page evidence causes growth backup fleet false_alarms
SYSTEM_PACKAGES := mosquitto libportaudio2 chromium systemd systemd-container gcc git

.PHONY: demo test lint soak bench docs weights accuracy minimums system

demo: .venv/installed
	$(BIN)/fsm3d demo

# The slowest tests spend their time waiting on real-time streams, so more workers than cores pay.
test: system lint
	$(BIN)/pytest -n 3 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: system .venv/installed-dev
	$(BIN)/pytest -n 3 -m soak

bench: system .venv/installed-dev
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

docs: .venv/installed
	$(BIN)/python docs/schemas/generate.py
	$(BIN)/python docs/paper/render.py

weights: .venv/installed
	$(BIN)/python -m fsm3cal.training.fitting.build $(FSM3D_DATA) fsm3/weights/default.safetensors

# It resumes from build/models: delete that folder after a change to the diagnosis.
accuracy: .venv/installed
	FSM3D_DATA=$(FSM3D_DATA) $(BIN)/python -m benchmarks.accuracy build/models

minimums: system
	.ci/minimums

# Debian's names. Without root, this prints the line that installs them.
system:
	@dpkg-query -W -f '$${db:Status-Status}\n' $(SYSTEM_PACKAGES) 2>&1 | grep -qvx installed || exit 0; \
	if [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(SYSTEM_PACKAGES); \
	else echo "The tests need: sudo apt-get install $(SYSTEM_PACKAGES)"; exit 1; fi

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
