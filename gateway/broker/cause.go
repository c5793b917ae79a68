package broker

import (
	"errors"
	"fmt"
	"strings"

	"stompsh/gateway/lazy"
)

// Cause is the reason for a refusal, for programs to act on. The zero Cause is any other reason.
type Cause string

// The causes.
const (
	// Missing is a queue or exchange that does not exist.
	Missing Cause = "missing"
	// Unavailable is a queue that exists, but whose node or process is down. RabbitMQ gives that the code of a missing one.
	Unavailable Cause = "unavailable"
	// Inequivalent is a declare that differs from the queue or exchange that exists.
	Inequivalent Cause = "inequivalent"
	// UnknownExchangeType is a declare of an exchange of a type that the broker lacks.
	UnknownExchangeType Cause = "unknown exchange type"
	// TooManyQueues is a declare beyond a vhost's limit. Only the engine tells it apart.
	TooManyQueues Cause = "too many queues"
	// UnsuitedFlag is a declare of a quorum queue or a stream with a flag that only a classic queue can have.
	// Only the engine tells it apart.
	UnsuitedFlag Cause = "unsuited flag"
	// InvalidDestination is a STOMP destination with an empty name, or a slash in its name.
	InvalidDestination Cause = "invalid destination"
	// UnknownSubscription is an UNSUBSCRIBE that names no subscription.
	UnknownSubscription Cause = "unknown subscription"
	// InvalidAck is an ACK or NACK that lacks the header which its STOMP version needs.
	InvalidAck Cause = "invalid ack"
	// FailedLogin is a CONNECT that was refused. Its Code tells a wrong password from a wrong vhost.
	FailedLogin Cause = "failed login"
)

// Resource is a queue or an exchange.
type Resource struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// RefuseMissing returns the refusal for a queue or exchange that does not exist, in RabbitMQ's words.
func RefuseMissing(kind Kind, name, vhost string) error {
	return &Refusal{
		Code:     NotFound,
		Reason:   fmt.Sprintf("no %s '%s' in vhost '%s'", kind, name, vhost),
		Cause:    Missing,
		Resource: Resource{kind, name},
	}
}

// RefuseFilter returns the refusal for an offset or a filter of AMQP 1.0 on a queue that is no stream.
func RefuseFilter(queue string, kind QueueType) error {
	return Refuse(PreconditionFailed, "only a stream has offsets and filters, and '%s' is a %s queue", queue, kind)
}

var (
	missingText      = lazy.Regexp(`no (queue|exchange) '(.*)' in vhost`)
	unavailableText  = lazy.Regexp(`is down or inaccessible|is stopped by supervisor|has crashed and failed|^failed to perform operation on`)
	inequivalentText = lazy.Regexp(`inequivalent arg '(.*?)' for (queue|exchange) '(.*)' in vhost`)
)

// ReadRefusal builds a Refusal from a broker's error text, and works out the Cause from that text.
// Call it once, where the text is received, so that no other code has to match on wording.
// title is the message header of a STOMP ERROR, or empty.
func ReadRefusal(code Code, title, reason string) *Refusal {
	r := &Refusal{Code: code, Title: title, Reason: reason}
	if found := missingText().FindStringSubmatch(reason); found != nil {
		r.Cause = Missing
		r.Resource = Resource{Kind(found[1]), found[2]}
		return r
	}
	if found := inequivalentText().FindStringSubmatch(reason); found != nil {
		r.Cause = Inequivalent
		r.Resource = Resource{Kind(found[2]), found[3]}
		r.Argument = found[1]
		r.ShowsTypes = strings.Contains(reason, "of type")
		return r
	}
	switch {
	case code == NotFound && unavailableText().MatchString(reason):
		r.Cause = Unavailable
	case title == "Bad CONNECT":
		r.Cause = FailedLogin
	case strings.Contains(reason, "exchange type"):
		r.Cause = UnknownExchangeType
	case title == "Invalid destination":
		r.Cause = InvalidDestination
	case title == "No subscription found":
		r.Cause = UnknownSubscription
	case strings.HasSuffix(title, " header") && strings.Contains(reason, "ACK"):
		r.Cause = InvalidAck
	}
	return r
}

// IsMissing reports whether err is a broker's word that a thing does not exist.
func IsMissing(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Code == NotFound && refusal.Cause != Unavailable
}

// TypeByOffsetRefusal reads a queue's type from the way in which RabbitMQ refuses a consumer that has a stream offset
// and no prefetch. It returns "" for any other answer.
func TypeByOffsetRefusal(err error) QueueType {
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case !refused:
	case strings.HasSuffix(refusal.Reason, "rabbit_classic_queue"):
		return Classic
	case strings.HasSuffix(refusal.Reason, "rabbit_quorum_queue"):
		return Quorum
	case strings.HasPrefix(refusal.Reason, "consumer prefetch count is not set"):
		return Stream
	}
	return ""
}
