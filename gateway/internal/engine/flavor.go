package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/broker"
)

// Exchange types beyond the four that every broker has.
const (
	modulusHash    broker.ExchangeType = "x-modulus-hash"
	delayedMessage broker.ExchangeType = "x-delayed-message"
	// delayedAsExported is the name that LavinMQ's definitions files give to delayedMessage.
	delayedAsExported broker.ExchangeType = "x-delayed-exchange"
)

// flavor holds every rule that depends on whether the engine imitates RabbitMQ or LavinMQ.
type flavor struct {
	// product and version name the broker that is imitated.
	product, version string
	reservedPrefixes []string
	// asciiNames allows only printable ASCII in names.
	asciiNames bool
	// extraExchanges are its types beyond the four that every broker has.
	extraExchanges []broker.ExchangeType
	// quorumQueues is false where x-queue-type=quorum gives a plain queue.
	quorumQueues bool
	// typedArguments refuses the arguments of another queue type, and ignores policies that have them.
	typedArguments bool
	// strictRedeclare compares every argument, not only the known ones.
	strictRedeclare bool
	deduplication   bool
	// classicDeliveryLimit gives classic queues x-delivery-limit.
	classicDeliveryLimit bool
	overflows            []string
	// policyOverflowWins lets a policy's overflow override x-overflow on classic queues.
	// On quorum queues the policy always wins.
	policyOverflowWins bool
	// bytesReason is x-death's reason for x-max-length-bytes.
	bytesReason string
	// lastDeath adds the x-last-death-* headers.
	lastDeath bool
	// prefixedAlternate takes x-alternate-exchange for alternate-exchange.
	prefixedAlternate bool
	// matchModes are the values of x-match.
	matchModes []string
	// consumerTimeout is the default; zero is none.
	consumerTimeout time.Duration
	// quorumDeliveryLimit is that of a quorum queue that sets none; zero is no limit.
	quorumDeliveryLimit int

	// The rest came with RabbitMQ 4.3.
	deniesDeprecated bool
	// uncountedNacks keeps basic.nack from counting towards a quorum queue's delivery limit.
	uncountedNacks bool
	// strictPriorities and quorumTimeoutsOnly concern quorum queues' order, and which queues time consumers out.
	strictPriorities, quorumTimeoutsOnly bool
}

// rabbitMQ43 has the rules of 4.2, with what 4.3 changed.
var rabbitMQ43 = func() *flavor {
	f := *rabbitMQ
	f.version = "4.3.0"
	f.deniesDeprecated = true
	f.uncountedNacks = true
	f.strictPriorities = true
	f.quorumTimeoutsOnly = true
	return &f
}()

func (f *flavor) has(kind broker.ExchangeType) bool { return slices.Contains(f.extraExchanges, kind) }

// with returns the flavor with one more type of exchange.
func (f *flavor) with(kind broker.ExchangeType) *flavor {
	extended := *f
	extended.extraExchanges = append(slices.Clip(f.extraExchanges), kind)
	return &extended
}

func (f *flavor) refuseDeprecated(objections []broker.Objection) error {
	if !f.deniesDeprecated || len(objections) == 0 {
		return nil
	}
	return broker.Refuse(objections[0].Code, "%s; %s", objections[0].Reason, objections[0].Fix)
}

// flavorOf returns the rules of a live broker.
func flavorOf(release broker.Release) *flavor {
	if release.LavinMQ {
		return lavinMQ
	}
	if strings.HasPrefix(release.Version, "3.") {
		older := *rabbitMQ
		older.quorumDeliveryLimit = 0 // The default came with 4.0.
		return &older
	}
	return rabbitMQ
}

var (
	rabbitMQ = &flavor{
		product:             "RabbitMQ",
		version:             "4.2.5",
		reservedPrefixes:    []string{"amq."},
		extraExchanges:      []broker.ExchangeType{modulusHash, consistentHash, random, localRandom},
		quorumQueues:        true,
		typedArguments:      true,
		overflows:           []string{dropHead, rejectPublish, rejectPublishDLX},
		bytesReason:         "maxlen",
		lastDeath:           true,
		matchModes:          []string{"all", "any", "all-with-x", "any-with-x"},
		consumerTimeout:     30 * time.Minute,
		quorumDeliveryLimit: 20,
	}
	lavinMQ = &flavor{
		product:              "LavinMQ",
		version:              "2.9.0",
		reservedPrefixes:     []string{"amq.", "mqtt."},
		asciiNames:           true,
		extraExchanges:       []broker.ExchangeType{delayedMessage, consistentHash},
		strictRedeclare:      true,
		deduplication:        true,
		classicDeliveryLimit: true,
		overflows:            []string{dropHead, rejectPublish},
		policyOverflowWins:   true,
		prefixedAlternate:    true,
		bytesReason:          "maxlenbytes",
		matchModes:           []string{"all", "any"},
	}
)

var deduplicationArguments = []string{
	"x-message-deduplication", "x-cache-size", "x-cache-ttl", "x-deduplication-header",
}

// QueueRemark returns a warning if the declaration relies on something that only LavinMQ does, and
// the engine is imitating RabbitMQ. Otherwise it returns "".
func (e *Engine) QueueRemark(q broker.Queue) string {
	kind, _ := q.Arguments.Text("x-queue-type")
	if q.Arguments.Get("x-delivery-limit") != nil && kind != string(broker.Quorum) {
		return e.remark("RabbitMQ has x-delivery-limit on quorum queues only")
	}
	return e.remark(sharedRemark(q.Name, q.Arguments))
}

// ExchangeRemark is QueueRemark for an exchange.
func (e *Engine) ExchangeRemark(x broker.Exchange) string {
	switch {
	case e.options.LavinMQ:
		return ""
	case x.Type == consistentHash:
		return "RabbitMQ has this type once rabbitmq_consistent_hash_exchange is enabled, " +
			"and may pick other queues for the same keys"
	case x.Type == random:
		return "RabbitMQ has this type once rabbitmq_random_exchange is enabled"
	case x.Type == modulusHash && !e.options.RabbitMQ43:
		return "x-modulus-hash is built into RabbitMQ 4.3; 4.2 needs the sharding plugin for it"
	case x.Type == delayedMessage && !e.options.DelayedMessages:
		return "RabbitMQ has no x-delayed-message exchange without a plugin; " +
			"add --plugin delayed-message, or use -b embedded:lavinmq"
	}
	return e.remark(sharedRemark(x.Name, x.Arguments))
}

func sharedRemark(name string, arguments broker.Table) string {
	for _, f := range arguments {
		if slices.Contains(deduplicationArguments, f.Name) {
			return "RabbitMQ ignores " + f.Name
		}
	}
	if strings.HasPrefix(name, "mqtt.") {
		return "RabbitMQ does not reserve the prefix mqtt."
	}
	return ""
}

func (e *Engine) remark(text string) string {
	if text == "" || e.options.LavinMQ {
		return ""
	}
	return text + ", and the engine does as it does; for LavinMQ's behaviour use -b embedded:lavinmq"
}

// kindOf returns the type that a queue behaves as, given the type that it was declared with.
func (f *flavor) kindOf(declared broker.QueueType) broker.QueueType {
	if declared == broker.Quorum && !f.quorumQueues {
		return broker.Classic
	}
	return cmp.Or(declared, broker.Classic)
}
