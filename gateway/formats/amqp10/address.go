package amqp10

import (
	"net/url"
	"strings"
)

// ManagementAddress is at both ends of the pair of links over which RabbitMQ takes declarations.
const ManagementAddress = "/management"

// QueueAddress returns RabbitMQ's address of a queue.
func QueueAddress(queue string) string { return "/queues/" + Escape(queue) }

// ExchangeAddress returns RabbitMQ's address of an exchange and a key. That of the default exchange is the queue's.
func ExchangeAddress(exchange, key string) string {
	switch {
	case exchange == "":
		return QueueAddress(key)
	case key == "":
		return "/exchanges/" + Escape(exchange)
	}
	return "/exchanges/" + Escape(exchange) + "/" + Escape(key)
}

// Escape percent-encodes one part of an address.
func Escape(part string) string { return strings.ReplaceAll(url.QueryEscape(part), "+", "%20") }
