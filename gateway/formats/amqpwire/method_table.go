package amqpwire

import "fmt"

// fieldType is how a method's field is encoded.
type fieldType uint8

const (
	bitField fieldType = iota
	octetField
	shortField
	longField
	longLongField
	shortStringField
	longStringField
	tableField
)

// field is one argument of a method.
type field struct {
	// name is empty for a reserved field.
	name string
	kind fieldType
	// secret marks a field that holds a password or token. It is never traced.
	secret bool
	// omitZero marks a number that is traced only if it is not zero.
	omitZero bool
}

func bit(name string) field         { return field{name: name, kind: bitField} }
func octet(name string) field       { return field{name: name, kind: octetField} }
func short(name string) field       { return field{name: name, kind: shortField} }
func long(name string) field        { return field{name: name, kind: longField} }
func longLong(name string) field    { return field{name: name, kind: longLongField} }
func shortString(name string) field { return field{name: name, kind: shortStringField} }
func longString(name string) field  { return field{name: name, kind: longStringField} }
func table(name string) field       { return field{name: name, kind: tableField} }
func secret(name string) field      { return field{name: name, kind: longStringField, secret: true} }

// The fields that several methods have.
var (
	reserved     = short("")
	queue        = shortString("queue")
	exchange     = shortString("exchange")
	routingKey   = shortString("routing-key")
	consumerTag  = shortString("consumer-tag")
	deliveryTag  = longLong("delivery-tag")
	messageCount = long("message-count")
	noWait       = bit("no-wait")
	arguments    = table("arguments")
	replyCode    = short("reply-code")
	replyText    = shortString("reply-text")
	// The specification calls these queue and exchange in queue.bind and queue.unbind.
	destination = shortString("destination")
	source      = shortString("source")

	closeFields = []field{replyCode, replyText, short("class-id"), short("method-id")}
	tuneFields  = []field{short("channel-max"), long("frame-max"), short("heartbeat")}
	bindFields  = []field{reserved, destination, source, routingKey, noWait, arguments}
)

// maxFields is the largest number of fields that any method has.
const maxFields = 9

// description is a method's name, and its fields in the order in which they are encoded.
type description struct {
	name   string
	fields []field
}

func describe(name string, fields ...field) *description { return &description{name, fields} }

// methods describes every method, in both directions.
var methods = map[Method]*description{
	ConnectionStart: describe("connection.start",
		octet("version-major"), octet("version-minor"), table("server-properties"),
		longString("mechanisms"), longString("locales")),
	ConnectionStartOK: describe("connection.start-ok",
		table("client-properties"), shortString("mechanism"), secret("response"), shortString("locale")),
	ConnectionSecure:         describe("connection.secure", secret("challenge")),
	ConnectionSecureOK:       describe("connection.secure-ok", secret("response")),
	ConnectionTune:           describe("connection.tune", tuneFields...),
	ConnectionTuneOK:         describe("connection.tune-ok", tuneFields...),
	ConnectionOpen:           describe("connection.open", shortString("virtual-host"), shortString(""), bit("")),
	ConnectionOpenOK:         describe("connection.open-ok", shortString("")),
	ConnectionClose:          describe("connection.close", closeFields...),
	ConnectionCloseOK:        describe("connection.close-ok"),
	ConnectionBlocked:        describe("connection.blocked", shortString("reason")),
	ConnectionUnblocked:      describe("connection.unblocked"),
	ConnectionUpdateSecret:   describe("connection.update-secret", secret("new-secret"), shortString("reason")),
	ConnectionUpdateSecretOK: describe("connection.update-secret-ok"),

	ChannelOpen:    describe("channel.open", shortString("")),
	ChannelOpenOK:  describe("channel.open-ok", longString("")),
	ChannelFlow:    describe("channel.flow", bit("active")),
	ChannelFlowOK:  describe("channel.flow-ok", bit("active")),
	ChannelClose:   describe("channel.close", closeFields...),
	ChannelCloseOK: describe("channel.close-ok"),

	// RabbitMQ still answers this method of AMQP 0-8, and ignores all its fields.
	AccessRequest:   describe("access.request", shortString(""), bit(""), bit(""), bit(""), bit(""), bit("")),
	AccessRequestOK: describe("access.request-ok", reserved),

	ExchangeDeclare: describe("exchange.declare",
		reserved, exchange, shortString("type"),
		bit("passive"), bit("durable"), bit("auto-delete"), bit("internal"), noWait, arguments),
	ExchangeDeclareOK: describe("exchange.declare-ok"),
	ExchangeDelete:    describe("exchange.delete", reserved, exchange, bit("if-unused"), noWait),
	ExchangeDeleteOK:  describe("exchange.delete-ok"),
	ExchangeBind:      describe("exchange.bind", bindFields...),
	ExchangeBindOK:    describe("exchange.bind-ok"),
	ExchangeUnbind:    describe("exchange.unbind", bindFields...),
	ExchangeUnbindOK:  describe("exchange.unbind-ok"),

	QueueDeclare: describe("queue.declare",
		reserved, queue, bit("passive"), bit("durable"), bit("exclusive"), bit("auto-delete"), noWait, arguments),
	QueueDeclareOK: describe("queue.declare-ok", queue, messageCount, long("consumer-count")),
	QueueBind:      describe("queue.bind", bindFields...),
	QueueBindOK:    describe("queue.bind-ok"),
	QueuePurge:     describe("queue.purge", reserved, queue, noWait),
	QueuePurgeOK:   describe("queue.purge-ok", messageCount),
	QueueDelete:    describe("queue.delete", reserved, queue, bit("if-unused"), bit("if-empty"), noWait),
	QueueDeleteOK:  describe("queue.delete-ok", messageCount),
	QueueUnbind:    describe("queue.unbind", reserved, destination, source, routingKey, arguments),
	QueueUnbindOK:  describe("queue.unbind-ok"),

	BasicQos: describe("basic.qos",
		field{name: "prefetch-size", kind: longField, omitZero: true}, short("prefetch-count"), bit("global")),
	BasicQosOK: describe("basic.qos-ok"),
	BasicConsume: describe("basic.consume",
		reserved, queue, consumerTag, bit("no-local"), bit("no-ack"), bit("exclusive"), noWait, arguments),
	BasicConsumeOK:    describe("basic.consume-ok", consumerTag),
	BasicCancel:       describe("basic.cancel", consumerTag, noWait),
	BasicCancelOK:     describe("basic.cancel-ok", consumerTag),
	BasicPublish:      describe("basic.publish", reserved, exchange, routingKey, bit("mandatory"), bit("immediate")),
	BasicReturn:       describe("basic.return", replyCode, replyText, exchange, routingKey),
	BasicDeliver:      describe("basic.deliver", consumerTag, deliveryTag, bit("redelivered"), exchange, routingKey),
	BasicGet:          describe("basic.get", reserved, queue, bit("no-ack")),
	BasicGetOK:        describe("basic.get-ok", deliveryTag, bit("redelivered"), exchange, routingKey, messageCount),
	BasicGetEmpty:     describe("basic.get-empty", shortString("")),
	BasicAck:          describe("basic.ack", deliveryTag, bit("multiple")),
	BasicReject:       describe("basic.reject", deliveryTag, bit("requeue")),
	BasicRecoverAsync: describe("basic.recover-async", bit("requeue")),
	BasicRecover:      describe("basic.recover", bit("requeue")),
	BasicRecoverOK:    describe("basic.recover-ok"),
	BasicNack:         describe("basic.nack", deliveryTag, bit("multiple"), bit("requeue")),

	ConfirmSelect:   describe("confirm.select", noWait),
	ConfirmSelectOK: describe("confirm.select-ok"),

	TxSelect:     describe("tx.select"),
	TxSelectOK:   describe("tx.select-ok"),
	TxCommit:     describe("tx.commit"),
	TxCommitOK:   describe("tx.commit-ok"),
	TxRollback:   describe("tx.rollback"),
	TxRollbackOK: describe("tx.rollback-ok"),
}

// String returns the method's name, such as "basic.publish".
func (m Method) String() string {
	if known := methods[m]; known != nil {
		return known.name
	}
	return fmt.Sprintf("method %d.%d", m>>16, m&0xffff)
}
