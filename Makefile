# Each target installs what it needs and this machine lacks; see .ci/install.
export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/sbin

PYTHON = $(shell git ls-files '*.py' ':!:*/testdata/*')
SCRIPT_FOLDERS = $(dir $(shell git ls-files '*package.json'))
GO_TEST = PLAYWRIGHT_DRIVER_PATH="$(CURDIR)/.tools/playwright" PLAYWRIGHT_NODEJS_PATH="$$(command -v node)" go test

.PHONY: run build dist installs test vms chaos bench screenshots fuzz lint generate

# Starts the demo, with its data in .data.
run: build
	@.ci/install run
	bin/rollcall demo --data .data

# Go records no commit in a worktree. In a source archive, cmd/rollcall/COMMIT has it.
VERSION = $(shell cat cmd/rollcall/VERSION)
COMMIT = $(shell [ ! -e .git ] || git describe --always --dirty --abbrev=12 --exclude '*')
STAMP = -X main.release=$(VERSION) -X main.commit=$(COMMIT)
build:
	go build -ldflags '$(STAMP)' -o bin/rollcall ./cmd/rollcall

# Builds static binaries, packages for Linux, a systemd unit and their checksums, in dist.
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
RELEASE_FLAGS = -trimpath -ldflags '-s -w $(STAMP)'
dist:
	@.ci/install dist
	rm -rf dist && mkdir -p dist/contents && cp docs/rollcall.service dist
	for platform in $(PLATFORMS); do CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} \
		go build $(RELEASE_FLAGS) -o dist/rollcall-$$platform ./cmd/rollcall || exit; done
	CGO_ENABLED=0 go build $(RELEASE_FLAGS) -o dist/contents/rollcall ./cmd/rollcall
	for shell in bash fish zsh; do dist/contents/rollcall completion $$shell >dist/contents/$$shell || exit; done
	sed s,/usr/local/bin/,/usr/bin/, docs/rollcall.service >dist/contents/rollcall.service
	for arch in $(patsubst linux-%,%,$(filter linux-%,$(PLATFORMS))); do for format in deb rpm; do \
		ARCH=$$arch VERSION=$(VERSION) nfpm package --config packaging/nfpm.yaml --packager $$format --target dist || exit; done; done
	rm -r dist/contents && cd dist && shasum -a 256 rollcall* >SHA256SUMS

# Installs the .deb in a fresh Debian and builds the Dockerfile, and rolls out from each. It needs root, so .ci/run leaves it out.
CHECKS = deb container
installs: PLATFORMS = linux-$(shell go env GOARCH)
installs: dist
	@.ci/install installs
	packaging/check/run.sh $(CHECKS)

# Runs every test. For example: make test TESTFLAGS=-race
# Tests wait on servers for much of their time, so more packages run at once than a small machine has cores.
# With ROLLCALL_TEST_POSTGRES=1, the servers that tests start use PostgreSQL.
# The longest start first, so that none is left to run alone.
LONGEST_TESTS = ./cmd/rollcall ./handlers/e2e ./domain/fleet
test:
	@.ci/install test
	$(GO_TEST) -vet=off -p 4 -timeout 30m $(TESTFLAGS) $(LONGEST_TESTS) ./...

# Runs the tests with the tag vms, which boot real guests. Without KVM that takes a while, so .ci/run leaves them out.
GUEST_IMAGE = .tools/vms/guest.qcow2
vms: build $(GUEST_IMAGE)
	@.ci/install vms cluster
	go test -v -vet=off -count 1 -p 1 -timeout 3h -tags vms $(TESTFLAGS) \
		$(sort $(dir $(addprefix ./,$(shell git grep -l '^//go:build.* vms' '*_test.go'))))

$(GUEST_IMAGE): cmd/rollcall/vmtest/image.sh
	@.ci/install vms
	$< $@

# Kills servers at work, on SQLite and on PostgreSQL. make test does it four times.
KILLS = 1000
SEED = 1
chaos:
	@.ci/install test
	go test -v -count 1 -timeout 2h -run TestKills ./cmd/rollcall/chaos -kills $(KILLS) -seed $(SEED)

# Runs the benchmarks, one package at a time. For example: make bench BENCH=Render
# BENCH=Million runs only when it is named.
BENCH = .
bench:
	@.ci/install bench
	go test -p 1 -timeout 2h -run '^$$' -bench '$(BENCH)' $(if $(findstring Million,$(BENCH)),,-skip Million) -benchtime 1x \
		$(sort $(dir $(addprefix ./,$(shell git grep -l '^func Benchmark' '*_test.go'))))

# Runs each fuzz target in turn. make test runs only their seeds.
FUZZTIME = 2m
fuzz:
	git grep -oE '^func Fuzz\w+' '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test ./$${file%/*} -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s </dev/null || exit; done

# Takes the pictures in docs/images from the demo.
screenshots:
	@.ci/install test
	$(GO_TEST) -count 1 -tags screenshots -run '^TestScreenshots$$' ./handlers/e2e

lint:
	@.ci/install lint scripts
	GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/golangci" golangci-lint run ./...
	mypy --strict --ignore-missing-imports --cache-dir .tools/mypy $(PYTHON)
	flake8 --max-line-length 120 $(PYTHON)
	shellcheck $$(git grep -lE '^#!.*\b(ba)?sh$$' -- .ci '*.sh' ':!:*/testdata/*')
	for folder in $(SCRIPT_FOLDERS); do npm run --silent --prefix $$folder check || exit; done

# Rewrites the generated code, which is committed so that building needs only Go.
generate:
	@.ci/install scripts
	go tool templ generate -log-level warn
	for folder in $(SCRIPT_FOLDERS); do npm run --silent --prefix $$folder build || exit; done
