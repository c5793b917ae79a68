//go:build live

package gateway_test

import (
	"net/url"
	"os"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/amqpclient"
)

// live returns the address of a broker that .ci/with-brokers has started. A missing one is a failure.
func live(t *testing.T, name string) *url.URL {
	t.Helper()
	value := os.Getenv("STOMPSH_TEST_" + name)
	if value == "" {
		t.Fatalf("STOMPSH_TEST_%s is not set; run: make test-live", name)
	}
	return must(url.Parse(value))
}

func rabbitMQ(t *testing.T) broker.Broker {
	return amqpclient.Broker{Address: live(t, "AMQP").Host, Login: guest}
}

func TestLiveContract(t *testing.T) {
	for name, clause := range contract {
		t.Run(name, func(t *testing.T) { clause(t, rabbitMQ(t)) })
	}
}
