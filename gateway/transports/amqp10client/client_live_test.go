//go:build live

package amqp10client_test

import (
	"testing"

	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/transports/amqp10client"
)

func TestLiveOnRabbitMQ(t *testing.T) {
	runCases(t, amqp10client.Broker{Address: brokertest.Host(brokertest.Live(t, "AMQP")), Login: brokertest.Guest})
}
