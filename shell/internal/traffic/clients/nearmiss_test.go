package clients

import (
	"strings"
	"testing"

	"stompsh/gateway/transports/stompclient/dialect"
)

func TestOnlyASlipIsANearMiss(t *testing.T) {
	for _, c := range [][3]string{
		{"/topic/orders.*", "/topic/orders.eu.paid", "write /topic/orders.#"},
		{"/topic/orders*", "/topic/orders.eu", "write /topic/orders.#"},
		{"/topic/orders.>", "/topic/orders.eu", "write /topic/orders.#"},
		{"/topic/Orders.#", "/topic/orders.eu", "case"},
		{"/topic/order.#", "/topic/orders.eu", "order where the other has orders"},
		{"/topic/shop.paid", "/exchange/shop/paid", "/topic/ is not /exchange/"},
		{"/queue/news", "/topic/news", "/queue/ is not /topic/"},
		{"/topic/orders.#", "/topic/orders.eu", ""},
		{"/topic/orders.eu.*", "/topic/orders.ru.paid", ""},
		{"/topic/room1.*", "/topic/room2.hello", ""},
		{"/topic/#", "/exchange/shop/paid", ""},
		{"/topic/orders.created", "/topic/orders.deleted", ""},
	} {
		got := whyNear(dialect.RabbitMQ, c[0], c[1])
		if !strings.Contains(got, c[2]) || c[2] == "" && got != "" {
			t.Errorf("%s beside %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
