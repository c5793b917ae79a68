package broker

// Message is what is published and delivered. Once published it is shared by every queue that holds
// it, and must not be changed.
type Message struct {
	Exchange   string
	RoutingKey string
	Properties
	Body []byte
	// Original is nil unless the message was published over AMQP 1.0. The other fields are then what the other protocols see of it.
	// Whoever changes those in a copy must also change or remove its Original, since that is what a reader of 1.0 gets.
	Original *Original
}

// Original holds the encoded sections of a message of AMQP 1.0. Its header is not among them:
// the message's DeliveryMode, Priority and Expiration stand for that, as they do in RabbitMQ.
type Original struct {
	// Annotations is the section of message annotations, or empty.
	Annotations []byte
	// Bare is all from the properties to the footer.
	Bare []byte
}

// Properties are AMQP's basic properties. An empty string is an absent property.
type Properties struct {
	ContentType     string
	ContentEncoding string
	CorrelationID   string
	ReplyTo         string
	Expiration      string
	MessageID       string
	Type            string
	UserID          string
	AppID           string
	Headers         Table
	// Timestamp is in seconds since 1970; zero is absent.
	Timestamp int64
	// DeliveryMode is Persistent, 1 for transient, or 0 for absent.
	DeliveryMode uint8
	Priority     uint8
	// HasPriority tells a priority of zero from none.
	HasPriority bool
}

// Persistent is the delivery mode of a message that outlives a restart in a durable queue.
const Persistent = 2

// Delivery is a message on its way to one consumer.
type Delivery struct {
	*Message
	// Tag settles the delivery. A consumer's tags count up from 1.
	Tag         uint64
	Redelivered bool
}

// Outcome is the broker's answer to one publish.
type Outcome struct {
	// Message is what was published.
	Message *Message
	// Routed is false if the message reached no queue.
	Routed bool
	// Queues names the queues reached, where the broker tells; live ones do not. It must not be changed.
	Queues []string
	// Err is a refusal, a negative confirm, or the loss of the connection.
	Err error
}
