PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo check test lint dist matrix gpu bench bench-ggml bench-heavy fuzz regenerate

demo: export SHIM_CACHE_DIR := $(CURDIR)/build/demo/cache
demo: $(VENV)/installed
	@command -v nvcc >/dev/null || pip install -q nvidia-cuda-nvcc nvidia-cuda-cccl
	@rm -rf build/demo && mkdir -p build && cp -r examples/make build/demo
	@echo; echo "== What the shim makes of one command"
	@cd build/demo && shim-c++ --explain -O2 -Wall -fPIC -std=gnu++17 -DSHAPE=4,8 -c sum.cu
	@echo; echo "== The first build"
	@$(MAKE) --no-print-directory -C build/demo CXX=shim-c++ clean sum && build/demo/sum
	@echo; echo "== The second build, from the cache"
	@$(MAKE) --no-print-directory -C build/demo CXX=shim-c++ clean sum && build/demo/sum
	@echo; shim stats

check: lint
	SHIM_TEST_NO_TOOLCHAINS=1 "$(BIN)/pytest" -q -n auto --maxprocesses 8 --dist worksteal -m 'not toolchains and not matrix and not gpu'

test: lint
	"$(BIN)/python" third_party/toolchains.py core
	"$(BIN)/pytest" -q -n auto --maxprocesses 8 --dist worksteal

lint: $(VENV)/installed-for-tests
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

# Zig's C compiler links against any glibc release, whatever this machine has. MACHINE=aarch64 builds for Arm.
MACHINE := $(shell uname -m)
dist: $(VENV)/installed-for-dist
	rm -rf dist build/wheel
	_PYTHON_HOST_PLATFORM=linux-$(MACHINE) CC="python-zig cc -target $(MACHINE)-linux-gnu.2.28 -s" "$(BIN)/python" -m build --outdir build/wheel
	"$(BIN)/auditwheel" repair $(if $(filter $(MACHINE),$(shell uname -m)),--only-plat --plat manylinux_2_28_$(MACHINE)) --wheel-dir dist build/wheel/*.whl
	mv build/wheel/*.tar.gz dist

matrix: $(VENV)/installed-for-tests
	"$(BIN)/python" third_party/toolchains.py matrix
	"$(BIN)/pytest" -q -n auto --maxprocesses 8 --dist worksteal -m matrix

gpu: $(VENV)/installed-for-tests
	"$(BIN)/pytest" -q -n auto --maxprocesses 8 --dist worksteal -m gpu tests/gpu

bench: $(VENV)/installed-for-tests
	"$(BIN)/python" third_party/toolchains.py core peers torch
	PYTHONPATH=tests:third_party "$(BIN)/python" -m benchmarks

bench-ggml: $(VENV)/installed-for-tests
	"$(BIN)/python" third_party/toolchains.py core peers cublas ggml
	PYTHONPATH=tests:third_party "$(BIN)/python" -m benchmarks ggml farm bazel_gain

bench-heavy: $(VENV)/installed-for-tests
	"$(BIN)/python" third_party/toolchains.py core peers torch cublas ggml ggml-before flash-attn
	PYTHONPATH=tests:third_party "$(BIN)/python" -m benchmarks heavy

SECONDS_EACH ?= 180
fuzz: $(VENV)/installed-for-tests
	"$(BIN)/pip" install -q atheris
	for target in arguments response_files depfile dry_run cache_records settings; do \
	  PYTHONPATH=tests:third_party "$(BIN)/python" -m fuzz $$target $(SECONDS_EACH) || exit; \
	done

regenerate: $(VENV)/installed-for-tests
	"$(BIN)/pytest" -q --regenerate -k "golden or generated_docs or generated_code"

$(VENV)/installed: pyproject.toml $(wildcard wrapper/launcher/*.* wrapper/crosstool_shim/execution/observer/*.[ch])
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/pip" install -q -e .
	@touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	"$(BIN)/pip" install -q -e ".[all,test]"
	@touch $@

$(VENV)/installed-for-dist: $(VENV)/installed
	"$(BIN)/pip" install -q -e ".[dist]"
	@touch $@
