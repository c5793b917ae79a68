package messages_test

import (
	"strings"
	"testing"

	"stompsh/gateway"
	"stompsh/shell/internal/commands/commandtest"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/fail"
)

func TestOnlyAWritableTapIsToldToForce(t *testing.T) {
	// The alternate is auto-delete and unbound, so there is no binding that the tap could safely make.
	const setUp = "exchange declare rest fanout --auto-delete\nexchange declare x topic alternate-exchange=rest"
	commandtest.With(t, setUp, func(sh *commandtest.Shell) {
		steps := []string{"tap x", "tap x key"}
		for _, step := range steps {
			if got := refusal(t, sh, step); !strings.Contains(got, "add --allow-diversion") {
				t.Errorf("%s: %s", step, got)
			}
		}
		makeReadOnly(t, sh.Hub.Current.Target)
		for _, step := range steps {
			got := refusal(t, sh, step)
			if !strings.Contains(got, "is read-only, and this would") || strings.Contains(got, "--allow-") {
				t.Errorf("read-only %s: %s", step, got)
			}
		}
	})
}

// makeReadOnly gives a target the capabilities of a read-only one, and keeps its engine.
func makeReadOnly(t *testing.T, writable *target.Target) {
	t.Helper()
	address := writable.Address
	address.ReadOnly = true
	readOnly, err := target.New(address, gateway.EngineOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if err := readOnly.Close(); err != nil {
		t.Fatal(err)
	}
	readOnly.Engine = writable.Engine
	readOnly.Broker = writable.Broker
	*writable = *readOnly
}

func refusal(t *testing.T, sh *commandtest.Shell, step string) string {
	t.Helper()
	err := sh.Try(step)
	if err == nil {
		t.Fatalf("%s succeeded", step)
	}
	return fail.Describe(err).Text
}
