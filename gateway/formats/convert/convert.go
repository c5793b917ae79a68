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

	// DeliveryTime, among the annotations of the outcome modified, is when a quorum queue may deliver again, since RabbitMQ 4.3.
	DeliveryTime = "x-opt-delivery-time"

	// These stand for properties of 0-9-1. The header comes before all but the first.
	basicType       = "x-basic-type"
	basicMode       = "x-basic-delivery-mode"
	basicPriority   = "x-basic-priority"
	basicExpiration = "x-basic-expiration"

	receivedTime = "x-opt-rabbitmq-received-time"
)

// The headers of 0-9-1 that RabbitMQ gives a meaning.
const (
	ccHeader    = "CC"
	deathHeader = "x-death"

	// Each of these may hold an encoded section, which a reader of 1.0 gets in place of the converted one.
	annotationsHeader = "x-amqp-1.0-message-annotations"
	propertiesHeader  = "x-amqp-1.0-properties"
	applicationHeader = "x-amqp-1.0-app-properties"
	footerHeader      = "x-amqp-1.0-footer"
)

// EncodedType is the type, as 0-9-1 sees it, of a message whose body is still in the encoding of 1.0, since it is no data section.
const EncodedType = "amqp-1.0"

const (
	queuesPrefix = "/queues/"
	uuidPrefix   = "urn:uuid:"
	// maxShort is the length of 0-9-1's short strings.
	maxShort = 255
)
