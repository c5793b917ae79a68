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

// flavor holds every rule that depends on which broker, and which release of it, the engine imitates.
type flavor struct {
	// product and version name the broker that is imitated.
	product, version string
	parameters       parameterTable
	reservedPrefixes []string
	// asciiNames allows only printable ASCII in names.
	asciiNames bool
	// extraExchanges are its types beyond the four that every broker has.
	extraExchanges []broker.ExchangeType
	// quorumQueues is false where x-queue-type=quorum gives a plain queue.
	quorumQueues bool
	// laxPolicies takes any key in a policy, and applies the policy with those keys that it can use.
	laxPolicies bool
	// mirroring takes the ha- keys in a policy.
	mirroring bool
	// strictRedeclare compares every argument, not only the known ones.
	strictRedeclare bool
	deduplication   bool
	// countsEnvelope counts the whole message towards x-max-length-bytes.
	countsEnvelope bool
	// bytesReason is x-death's reason for x-max-length-bytes.
	bytesReason string
	// lastDeath adds the x-last-death-* headers.
	lastDeath bool
	// convertingStreams keeps every message of a stream as AMQP 1.0, which loses some of what the other protocols can say.
	convertingStreams bool
	// prefixedAlternate takes x-alternate-exchange for alternate-exchange.
	prefixedAlternate bool
	// matchModes are the values of x-match.
	matchModes []string
	// consumerTimeout is the default; zero is none.
	consumerTimeout time.Duration
	// quorumDeliveryLimit is that of a quorum queue that sets none; zero is no limit.
	quorumDeliveryLimit int
	// negativeIsNoLimit takes a negative delivery limit for none.
	negativeIsNoLimit bool
	// passiveRights are those of which a passive declare needs one, if there are any.
	passiveRights []right

	// The rest came with RabbitMQ 4.3.
	deniesDeprecated bool
	// uncountedNacks keeps basic.nack from counting towards a quorum queue's delivery limit.
	uncountedNacks bool
	// strictPriorities makes a quorum queue always serve its highest priority first.
	strictPriorities bool
	// quorumTimeouts leaves the consumer timeout to quorum queues, which take the overdue messages back.
	// Without it, the channel is closed, whatever the queue's type.
	quorumTimeouts bool
	// purgesDeadLetters makes a purge drop the dead letters that a queue keeps.
	purgesDeadLetters bool
}

func (f *flavor) has(kind broker.ExchangeType) bool { return slices.Contains(f.extraExchanges, kind) }

// with returns the flavor with one more type of exchange.
func (f *flavor) with(kind broker.ExchangeType) *flavor {
	extended := *f
	extended.extraExchanges = append(slices.Clip(f.extraExchanges), kind)
	return &extended
}

// refuseObjections refuses with the first of the objections that this release has.
func (f *flavor) refuseObjections(objections []broker.Objection) error {
	for _, o := range objections {
		if f.release().Since(o.Since...) {
			return broker.Refuse(o.Code, "%s; %s", o.Reason, o.Fix)
		}
	}
	return nil
}

// flavorOf returns the rules of a release. One before RabbitMQ 3.13 gets those of 3.13.
func flavorOf(release broker.Release) *flavor {
	if release.LavinMQ {
		return lavinMQ
	}
	f := &flavor{
		product:           "RabbitMQ",
		version:           cmp.Or(release.Version, broker.DefaultVersion),
		parameters:        rabbitMQParameters(release),
		reservedPrefixes:  []string{"amq."},
		extraExchanges:    []broker.ExchangeType{modulusHash, consistentHash, random},
		quorumQueues:      true,
		mirroring:         true,
		bytesReason:       "maxlen",
		lastDeath:         true,
		convertingStreams: true,
		matchModes:        []string{"all", "any", "all-with-x", "any-with-x"},
		consumerTimeout:   30 * time.Minute,
	}
	if release.Since("4.0.0") {
		f.extraExchanges = append(f.extraExchanges, localRandom)
		f.mirroring = false
		f.quorumDeliveryLimit = 20
		f.negativeIsNoLimit = true
	}
	if release.Since("4.2.6") {
		f.passiveRights = []right{configure}
	}
	if release.Since("4.2.7", "4.3.1") {
		f.passiveRights = []right{read, write, configure}
	}
	if release.Since("4.3.0") {
		f.deniesDeprecated = true
		f.uncountedNacks = true
		f.strictPriorities = true
		f.quorumTimeouts = true
		f.purgesDeadLetters = true
	}
	return f
}

// The flavors that Options can ask for.
var (
	rabbitMQ   = flavorOf(broker.Release{})
	rabbitMQ43 = flavorOf(broker.Release{Version: "4.3.5"})
)

var lavinMQ = &flavor{
	product:           "LavinMQ",
	version:           "2.9.0",
	parameters:        lavinMQParameters,
	reservedPrefixes:  []string{"amq.", "mqtt."},
	asciiNames:        true,
	extraExchanges:    []broker.ExchangeType{delayedMessage, consistentHash},
	laxPolicies:       true,
	strictRedeclare:   true,
	deduplication:     true,
	countsEnvelope:    true,
	prefixedAlternate: true,
	bytesReason:       "maxlenbytes",
	matchModes:        []string{"all", "any"},
}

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
