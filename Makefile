GO ?= go
LINT = $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
# The race detector needs a C compiler; with Go alone the tests run without it.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)
# On a cold cache most of the time goes to building, so the compiler writes no debug data and seldom collects, and vetting is left to lint.
# GOFLAGS also reaches the builds that tests start. The race detector would otherwise sleep for a second at each exit.
TEST = GOFLAGS='$(GOFLAGS) -gcflags=all=-dwarf=false' GORACE=atexit_sleep_ms=0 $(GO) test $(RACE) -vet off -toolexec 'env GOGC=800'
# Many tests wait for a timer or a process, so more run at once than a small machine has cores. Many more would starve the shell's time-outs.
AT_ONCE = -p 4 -parallel 4
LIVE_PACKAGES = $(sort $(dir $(shell grep -rl --include '*_test.go' '^func TestLive' .)))

.PHONY: run build dist install test test-floods test-live bench lint docs picture

run: build
	@bin/stompsh $(ARGS)

build:
	@CGO_ENABLED=0 $(GO) build -o bin/ ./cmd/stompsh

dist:
	.ci/dist $(PLATFORMS)

install:
	CGO_ENABLED=0 $(GO) install ./cmd/stompsh

test:
	$(TEST) $(AT_ONCE) -timeout 30m ./...

# The same tests with all their rounds, and those that flood or kill the program.
test-floods:
	$(TEST) $(AT_ONCE) -timeout 30m -tags floods ./...

# One package at a time, since some tests change the whole broker.
test-live:
	.ci/with-brokers --all env $(TEST) -tags live -run Live -skip LiveCluster -count 1 -p 1 -timeout 45m $(LIVE_PACKAGES)
	.ci/with-brokers --cluster env $(TEST) -tags live -run LiveCluster -count 1 ./shell

# Each row is measured beside its peer. BENCH picks rows by a regular expression.
bench: build
	@.ci/with-brokers $(GO) test -tags bench -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 30m ./cmd/stompsh | grep -Ev '^(Benchmark|goos|goarch|pkg|PASS|ok)'

lint:
	$(GO) vet -tags live,bench,floods ./...
	$(LINT) run

# Rewrites the reference page and what each command's example prints from the command table, and the Go examples from their page.
docs:
	$(GO) test ./shell -run TestReference -update
	$(GO) test ./shell/internal/commands -update

# Draws the README's picture. It needs chromium.
picture:
	@folder=$$(mktemp -d) && $(GO) test -tags live ./shell/internal/board -run BoardPictures -pictures "$$folder" && cp "$$folder/board.png" docs && rm -r "$$folder"
