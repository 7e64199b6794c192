# The formatters and linters, for `make lint`. clang-tidy is slow, so a file that has passed gets a
# stamp, and is checked again only when it or a header that it includes changes.

FOLDERS := include src cli python tests bench examples
SOURCES := $(shell find $(FOLDERS) -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp')
CUDA_HEADERS := $(addsuffix /include,$(shell scripts/cuda-folder.sh))
MPI_HEADERS := $(shell mpicc --showme:incdirs)
NEED_CUDA := bench/buffers.c bench/cusparse.c
FOR_X86 := $(filter %_avx2.c %_avx512.c,$(SOURCES))
TIDIED := $(filter-out $(if $(CUDA_HEADERS),,$(NEED_CUDA)) \
    $(if $(filter x86_64,$(shell uname -m)),,$(FOR_X86)),$(filter %.c python/%.cpp,$(SOURCES)))
STAMPS := $(TIDIED:%=build/lint/%.passed)
VENV := .venv/bin

FLAGS := -std=gnu11 -fopenmp -D_GNU_SOURCE -DKH_HAVE_GPU=1 -Iinclude -Isrc -Itests \
    $(CUDA_HEADERS:%=-isystem %) $(MPI_HEADERS:%=-isystem %)
$(NEED_CUDA:%=build/lint/%.passed): FLAGS += -DBENCH_CUDA
build/lint/cli/%.passed: FLAGS += -Icli
build/lint/%_avx2.c.passed: FLAGS += -march=x86-64-v3
build/lint/%_avx512.c.passed: FLAGS += -march=x86-64-v4
build/lint/python/%.passed: FLAGS = -std=c++17 -Iinclude $(PYTHON_HEADERS:%=-isystem %)
PYTHON_HEADERS = $(shell $(VENV)/python -c \
    'import nanobind, sysconfig; print(nanobind.include_dir(), sysconfig.get_path("include"))')

# The analyser's default of 225,000 steps a function would take longer than all the rest of CI.
ANALYSIS := -Xclang -analyzer-config -Xclang max-nodes=20000

.PHONY: all layout python scripts format
all: layout python scripts $(STAMPS)

layout:
	@clang-format --dry-run --Werror $(SOURCES)
	scripts/check-includes.sh

python:
	$(VENV)/ruff format --check .
	$(VENV)/ruff check .
	$(VENV)/mypy

scripts:
	shellcheck scripts/*.sh tests/mpi/*.sh .ci/run

build/lint/%.passed: % .clang-tidy
	@echo clang-tidy $<
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(FLAGS) $(ANALYSIS) -fno-caret-diagnostics
	@touch $@

format:
	@clang-format -i $(SOURCES)
	$(VENV)/ruff format .

-include $(STAMPS:=.d)
