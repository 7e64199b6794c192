# make           the command, at build/kinhop, with CUDA if nvcc is on the PATH
# make demo      rank this machine's C headers
# make test      formatters, linters and the whole suite, with the GPU's kernels on CPU fibres
# make test-gpu  the suite on a real GPU
# make bench     the benchmarks, or only NAMES="..."
# make format    rewrite the sources as the formatters want them
#
# Each first installs what it lacks, and says so.

JOBS ?= $(shell nproc)
NVCC := $(shell command -v nvcc)
VENV := .venv/bin
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,OPTIONS) configures when the options have changed, and then builds.
define build
	@[ "$$(cat $(1)/options 2>/dev/null)" = "-G Ninja $(2)" ] || \
	    { cmake -S . -B $(1) -G Ninja $(2) && echo "-G Ninja $(2)" >$(1)/options; }
	@cmake --build $(1) --parallel $(JOBS)
endef

# $(call suite,FOLDER) runs the C tests and the command's. Tests share cores, so threads must not spin.
define suite
	OMP_WAIT_POLICY=passive ctest --test-dir $(1) --parallel $(JOBS) --output-on-failure --no-tests=error
	OMP_WAIT_POLICY=passive KINHOP_COMMAND=$(1)/kinhop $(VENV)/pytest -n $(JOBS)
endef

STRICT := -DKINHOP_WERROR=ON
CHECK := $(STRICT) -DKINHOP_GPU=fibres -DKINHOP_SANITIZE=ON -DKINHOP_TESTS=ON \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DCMAKE_CXX_FLAGS=-O1

.PHONY: all demo test test-gpu bench format lint check check-builds clean build-tools test-tools
.NOTPARALLEL:

all: build-tools
	$(call build,build,-DKINHOP_GPU=$(if $(NVCC),cuda,none))

demo: all
	@scripts/demo.sh build/kinhop build/demo

test: lint check check-builds

lint: test-tools
	@$(MAKE) -f scripts/lint.mk --jobs $(JOBS) --keep-going --output-sync

check: test-tools
	$(call build,build/check,$(CHECK))
	$(call suite,build/check)

check-builds: build-tools
	$(call build,build/cpu,$(STRICT) -DKINHOP_GPU=none -DKINHOP_BENCH=ON)
	scripts/check-build.sh build/cpu
ifdef NVCC
	$(call build,build/cuda,$(STRICT) -DKINHOP_GPU=cuda -DCMAKE_CUDA_ARCHITECTURES=75 -DKINHOP_BENCH=ON)
	scripts/check-build.sh build/cuda
	cmake -S . -B build/release -G Ninja >/dev/null # every architecture: too slow to compile here
endif

test-gpu: export KINHOP_REQUIRE_GPU = 1
test-gpu: test-tools
	$(call build,build/gpu,$(STRICT) -DKINHOP_GPU=cuda -DKINHOP_TESTS=ON)
	$(call suite,build/gpu)

bench: build-tools
	@scripts/setup.sh python bench/requirements.txt
	$(call build,build,-DKINHOP_GPU=$(if $(NVCC),cuda,none) -DKINHOP_BENCH=ON)
	$(VENV)/python bench/run.py $(NAMES)

format: test-tools
	@$(MAKE) -f scripts/lint.mk format

clean:
	rm -rf build

build-tools:
	@scripts/setup.sh build

test-tools: build-tools
	@scripts/setup.sh test
	@scripts/setup.sh python tests/requirements.txt
