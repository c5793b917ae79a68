//go:build live

package gateway_test

import (
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
)

func rabbitMQ(t *testing.T) broker.Broker { return overAMQP(brokertest.Live(t, "AMQP")) }

func TestLiveContract(t *testing.T) {
	for name, clause := range contract {
		t.Run(name, func(t *testing.T) { clause(t, rabbitMQ(t)) })
	}
}
