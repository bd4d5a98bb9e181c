# The entry points. Each installs what it lacks; docs/development.md has the details.

# Debian's Python modules belong to this interpreter, which may not be first on PATH.
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
# End-to-end tests mostly wait, so four run at once even on two cores.
PYTEST_FLAGS ?= --numprocesses 4 --dist loadfile
PREFIX ?= /usr/local
# Not every shell expands the ~ in PREFIX=~/.local.
override PREFIX := $(PREFIX:~/%=$(HOME)/%)
PACKAGE_DIR ?= build/package
FUZZ_SECONDS ?= 30
# Those that start threads, and those in which workers run while the cache changes.
TSAN_UNITS = net_loop net_session net_tls
TSAN_TESTS ?= $(addprefix tests/e2e/test_,provisioning.py scale_in.py disruption.py together.py \
  view.py shadow.py capi_cluster.py::test_without_a_control_plane_provider_the_kubeconfig_is_made)

C_FILES = $(shell find $(wildcard src tests bench) -name '*.[ch]' -o -name '*.cpp')
SHELL_FILES = .ci/run $(wildcard tools/*.sh) data/completion/tenon.bash
RUFF = $(PYTHON) -m tools.ruff
WEB = $(PYTHON) -m tools.web
HELM = $(PYTHON) -m tools.helm

.PHONY: all install uninstall package asan test simulator simulate planted fuzz tsan lint format
.PHONY: demo bench clean
.NOTPARALLEL:

all:
	@tools/setup.sh build
	@test -f build/build.ninja || cmake -S . -B build -G Ninja
	cmake --build build --parallel $(JOBS) --target tenon manual

install: all
	umask 022 && DESTDIR="$(DESTDIR)" cmake --install build --strip --prefix "$(PREFIX)"

uninstall:
	tools/uninstall.sh "$(DESTDIR)$(PREFIX)"

package: all
	@tools/setup.sh package
	mkdir -p "$(PACKAGE_DIR)"
	umask 022 && cpack --config build/CPackConfig.cmake -B "$$(realpath "$(PACKAGE_DIR)")" \
	  -G "TGZ$(if $(shell command -v dpkg),;DEB)" \
	  $(if $(MAINTAINER),-D CPACK_PACKAGE_CONTACT="$(MAINTAINER)")
	@rm -rf "$(PACKAGE_DIR)/_CPack_Packages"

asan:
	@tools/setup.sh build test
	@test -f build/asan/build.ninja || cmake -S . -B build/asan -G Ninja -DTENON_SANITIZE=ON
	cmake --build build/asan --parallel $(JOBS)

# The release binary is here for the checks of memory use and of the packages.
test: asan all
	@tools/setup.sh cluster package browser
	$(PYTHON) -m tools.localcluster --install
	$(HELM) version --short
	-$(PYTHON) -m tools.moto
	-$(PYTHON) -m tools.prometheus
	ctest --test-dir build/asan --parallel $(JOBS) --output-on-failure --timeout 300
	$(PYTHON) -m pytest $(PYTEST_FLAGS) $(if $(filter-out 0,$(LONG)),,-m "not long")

simulator:
	@tools/setup.sh build test
	@test -f build/sim/build.ninja || cmake -S . -B build/sim -G Ninja -DTENON_TESTS=ON
	cmake --build build/sim --parallel $(JOBS) --target simulate

simulate: simulator
	$(PYTHON) -m tools.simulate --jobs $(JOBS) $(if $(SEEDS),--seeds $(SEEDS))

planted: simulator
	$(PYTHON) -m tools.planted --jobs $(JOBS) $(BUGS)

fuzz:
	@tools/setup.sh build test fuzz
	@test -f build/fuzz/build.ninja || CC=clang CXX=clang++ \
	  cmake -S . -B build/fuzz -G Ninja -DTENON_SANITIZE=fuzzer
	cmake --build build/fuzz --parallel $(JOBS) --target fuzzer
	$(PYTHON) -m tools.fuzz build/fuzz --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# ThreadSanitizer cannot start where the kernel randomises addresses widely, hence setarch.
tsan:
	@tools/setup.sh build test cluster browser
	@test -f build/tsan/build.ninja || cmake -S . -B build/tsan -G Ninja -DTENON_SANITIZE=thread
	cmake --build build/tsan --parallel $(JOBS) --target tenon $(TSAN_UNITS)
	$(PYTHON) -m tools.localcluster --install
	set -e; for unit in $(TSAN_UNITS); do setarch -R build/tsan/tests/$$unit; done
	TENON_BIN=build/tsan/tenon setarch -R $(PYTHON) -m pytest $(TSAN_TESTS)

lint:
	@tools/setup.sh build test cluster lint
	$(PYTHON) -m tools.check_layers
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	$(RUFF) format --check
	$(RUFF) check
	$(PYTHON) -m mypy
	$(WEB) biome ci
	$(WEB) tsc --project src/report/tsconfig.json
	shellcheck $(SHELL_FILES)
	$(HELM) lint --strict deploy/helm/tenon --set controller.image.repository=tenon,settings.clusterName=lint
	cmake -S . -B build/asan -G Ninja -DTENON_SANITIZE=ON --log-level=WARNING
	$(PYTHON) -m tools.tidy --jobs $(JOBS) build/asan

format:
	@tools/setup.sh cluster lint
	@echo clang-format; clang-format -i $(C_FILES)
	$(RUFF) check --quiet --select I --fix
	$(RUFF) format
	$(WEB) biome check --write

demo: all
	@tools/setup.sh cluster
	@$(PYTHON) -m tools.demo $(if $(filter-out 0,$(KEEP)),--keep)

# A part that fails does not stop the others.
bench: all
	@tools/setup.sh cluster bench browser
	@failed=; \
	part() { printf '\n== %s\n' "$$*"; $(PYTHON) -m "$$@" || failed="$$failed $$1"; }; \
	part bench.solver; \
	part bench.consolidation; \
	part bench.scale_up $(BENCH_FLAGS); \
	part bench.steering; \
	part bench.scale_in; \
	part bench.scheduler; \
	part bench.scale; \
	part bench.view; \
	part bench.clusters; \
	part bench.karpenter $(if $(KARPENTER),--karpenter "$(KARPENTER:~/%=$(HOME)/%)"); \
	part bench.churn $(if $(CHURN_MINUTES),--minutes $(CHURN_MINUTES)); \
	test -z "$$failed" || { echo "Failed:$$failed" >&2; exit 1; }

clean:
	rm -rf build .mypy_cache .pytest_cache .ruff_cache
