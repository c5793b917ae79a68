// Package convert turns a message of AMQP 1.0 into what AMQP 0-9-1 and STOMP see of it, and the other way, as RabbitMQ does.
// Where RabbitMQ's conversion crashes, this one gives the nearest value. It may change in any release.
package convert

// The annotations that RabbitMQ gives a meaning.
const (
	Exchange   = "x-exchange"
	RoutingKey = "x-routing-key"
	// CC holds further routing keys.
	CC     = "x-cc"
	Deaths = "x-opt-deaths"

	basicType    = "x-basic-type"
	receivedTime = "x-opt-rabbitmq-received-time"
)

// EncodedType is the type, as 0-9-1 sees it, of a message whose body is still in the encoding of 1.0, since it is no data section.
const EncodedType = "amqp-1.0"

const (
	queuesPrefix = "/queues/"
	uuidPrefix   = "urn:uuid:"
	// maxShort is the length of 0-9-1's short strings.
	maxShort = 255
)
