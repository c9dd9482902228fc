# Each target installs what it needs into .venv first.

# The build of torch to ask for. Left empty, torch comes from the ordinary package index.
TORCH_BACKEND ?= cpu
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BENCHMARKS ?= $(basename $(notdir $(shell grep -l __main__ benchmarks/*.py)))

BIN := .venv/bin
UV_INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode
JAVA := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/java,java)

.PHONY: demo test lint bench reference install kafka-prerequisites

demo: kafka-prerequisites install
	@$(BIN)/adtide demo $(ARGS)

test: kafka-prerequisites .venv/has-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: kafka-prerequisites .venv/has-dev .venv/has-bench
	@set -e; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name $(ARGS); done

reference: install
	$(BIN)/python -m adtide.settings_reference >docs/settings.md
	for file in docs/schemas/*.json; do $(BIN)/adtide schema $$(basename $$file .json) >$$file; done

install: .venv/has-adtide

kafka-prerequisites:
	$(if $(shell "$(JAVA)" -version 2>&1 | grep -E 'version "(1[7-9]|[2-9][0-9])'),,$(error Install Java 17 or newer, or set JAVA_HOME))
	@$(if $(KAFKA_HOME)$(shell command -v mvn),:,$(error Install Maven, or set KAFKA_HOME to an Apache Kafka 4.x))

$(BIN)/uv:
	$(if $(PYTHON),,$(error Install Python 3.11 or newer))
	$(if $(shell $(PYTHON) -c 'import ensurepip; print(1)' 2>/dev/null),,$(error Install Python's venv module (python3-venv on Debian)))
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

# The CPU build of torch is a tenth of the size, but has an index of its own, which a network may not reach.
# pip comes last because it is slow, and because it alone knows the mirrors in pip.conf.
.venv/has-%: PROJECT = --editable '.$(if $(filter-out adtide,$*),[$*])'
.venv/has-%: pyproject.toml | $(BIN)/uv
	@echo "Installing into .venv"
	@$(if $(TORCH_BACKEND),UV_HTTP_RETRIES=0 $(UV_INSTALL) --torch-backend $(TORCH_BACKEND) $(PROJECT) 2>.venv/torch.log ||) \
		$(UV_INSTALL) --quiet $(PROJECT) || $(BIN)/pip install $(PROJECT)
	@touch $@
