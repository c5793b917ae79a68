//go:build live

package assist_test

import (
	"fmt"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func connectToRabbitMQ(t *testing.T) string {
	_, vhost := shelltest.InOwnVhost(t)
	b := shelltest.LiveBroker(t)
	b.AMQP += "/" + vhost
	return connectTo(b)
}

func TestLivePreview(t *testing.T) { testPreview(t, connectToRabbitMQ(t)) }

func TestLivePreviewAgreesWithExplain(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { testAgreement(t, connectToRabbitMQ(t), seed) })
	}
}
