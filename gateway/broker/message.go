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
	// HoldsBody is true if the message's Body is a part of Bare, and takes no memory of its own.
	HoldsBody bool
	// HidesUser is true if Bare has a user-id that UserID cannot hold, and that is therefore no user's name.
	HidesUser bool
}

// PayloadSize is what RabbitMQ counts of a message in a queue's bytes: the body or, for AMQP 1.0, the bare message.
func (m *Message) PayloadSize() int {
	if m.Original != nil {
		return len(m.Original.Bare)
	}
	return len(m.Body)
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
	// Past is nil unless a delivery of the message has failed, or the engine has dead-lettered or annotated it. It must not be changed.
	// Anything further belongs in there: the compiler keeps a struct in registers only up to four fields, and a fifth slows every delivery.
	Past *Past
}

// Failures is the delivery-count of AMQP 1.0: how many earlier deliveries have failed. Over AMQP 0-9-1 and STOMP it is not told.
func (d Delivery) Failures() uint32 {
	if d.Past == nil {
		return 0
	}
	return d.Past.Failures
}

// Past is what has become of a message in the engine, as far as a reader of AMQP 1.0 is told more than the message's headers say.
type Past struct {
	// Deaths has an element for each of the header x-death, if the engine wrote that. One that a publisher set is not trusted.
	Deaths []DeathTimes
	// PublishedDeaths is the header x-death that the publisher set, and that the engine's has replaced, or nil.
	PublishedDeaths Value
	// Annotations is an encoded section of those that consumers have added. An Original has them too.
	Annotations []byte
	// Failures counts the deliveries that have failed.
	Failures uint32
}

// DeathTimes are the first and the last time that a message died in one queue for one reason, in milliseconds since 1970.
type DeathTimes struct{ First, Last int64 }

// HasDied reports whether the engine has dead-lettered the message. p may be nil.
func (p *Past) HasDied() bool { return p != nil && len(p.Deaths) > 0 }

// Outcome is the broker's answer to one publish.
type Outcome struct {
	// Message is what was published.
	Message *Message
	// Routed is false if the message reached no queue.
	Routed bool
	// Queues names the queues reached, where the broker tells; live ones do not. It must not be changed.
	Queues []string
	// FullQueue is a queue whose length limit has refused the message, where the broker tells.
	FullQueue string
	// Err is a refusal, a negative confirm, or the loss of the connection.
	Err error
}
