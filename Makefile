GO ?= go
LINT = $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
# The race detector needs a C compiler; with Go alone the tests run without it.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

.PHONY: run build install test test-live lint docs

run: build
	@bin/stompsh $(ARGS)

build:
	@CGO_ENABLED=0 $(GO) build -o bin/ ./cmd/stompsh

install:
	CGO_ENABLED=0 $(GO) install ./cmd/stompsh

test:
	$(GO) test $(RACE) ./...

# One package at a time, since some tests change the whole broker.
test-live:
	.ci/with-brokers $(GO) test $(RACE) -tags live -run Live -count 1 -p 1 -timeout 30m ./...

lint:
	$(GO) vet -tags live ./...
	$(LINT) run

# Rewrites the reference page from the command table.
docs:
	$(GO) test ./shell -run TestReference -update
