// Package brokertest is a client for the tests of brokers. It serves only this module's tests, and may change.
package brokertest

import (
	"net/url"
	"os"
	"testing"
	"time"

	"stompsh/gateway/broker"
)

// Patience is how long a test waits for something that must happen.
const Patience = 30 * time.Second

// Guest is the login that a new broker accepts.
var Guest = broker.Login{User: "guest", Password: "guest"}

// Must returns the value of a call, and panics with its error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Receive returns a channel's next value, and ends the test if none comes.
func Receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Patience):
		t.Fatal("nothing came")
	}
	return value
}

// Live returns the address of a broker that .ci/with-brokers has started. A missing one is a failure.
func Live(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv("STOMPSH_TEST_" + name)
	if value == "" {
		t.Fatalf("STOMPSH_TEST_%s is not set; run: make test-live", name)
	}
	return value
}

// Host returns the host and port of a URL.
func Host(address string) string { return Must(url.Parse(address)).Host }
