package amqp10client

import (
	"cmp"
	"fmt"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

func reasonOf(e *amqp10.Error) string { return cmp.Or(e.Description, string(e.Condition)) }

// refusalOf returns why the broker has ended a link or a session, with the code that 0-9-1 has for the same thing.
func refusalOf(e *amqp10.Error, ended string) error {
	if e == nil {
		return fmt.Errorf("the broker has ended the %s", ended)
	}
	code := broker.InternalError
	switch e.Condition {
	case amqp10.NotFound, amqp10.ResourceDeleted:
		code = broker.NotFound
	case amqp10.UnauthorizedAccess:
		code = broker.AccessRefused
	case amqp10.ResourceLocked:
		code = broker.ResourceLocked
	case amqp10.PreconditionFailed, amqp10.InvalidField, amqp10.DecodeError, amqp10.MessageSizeExceeded:
		code = broker.PreconditionFailed
	case amqp10.NotAllowed, amqp10.ResourceLimitExceeded:
		code = broker.NotAllowed
	case amqp10.NotImplemented:
		code = broker.NotImplemented
	}
	return readRefusal(code, reasonOf(e))
}

// refusalOfStatus returns the refusal for an answer on the management link.
func refusalOfStatus(status, reason string) error {
	code := broker.InternalError
	switch status {
	case "400", "409":
		code = broker.PreconditionFailed
	case "403":
		code = broker.AccessRefused
	case "404":
		code = broker.NotFound
		if missing, found := strings.CutSuffix(reason, " not found"); found {
			reason = "no " + missing
		}
	}
	return readRefusal(code, reason)
}

// readRefusal corrects the code by the text, since RabbitMQ gives many causes the status 400 or the condition internal-error.
func readRefusal(code broker.Code, reason string) error {
	has := func(text string) bool { return strings.Contains(reason, text) }
	switch {
	case strings.HasPrefix(reason, "no queue '"), strings.HasPrefix(reason, "no exchange '"):
		code = broker.NotFound
	case strings.HasPrefix(reason, "cannot obtain exclusive access"):
		code = broker.ResourceLocked
	case strings.HasPrefix(reason, "invalid arg"), strings.HasPrefix(reason, "user_id property"), has("queue limit"):
		code = broker.PreconditionFailed
	case strings.HasPrefix(reason, "purge not supported"):
		code = broker.NotImplemented
	case strings.HasSuffix(reason, "in exclusive use"):
		code = broker.AccessRefused
	case code == broker.InternalError && has("{absent,"):
		return &broker.Refusal{Code: broker.NotFound, Cause: broker.Unavailable, Reason: "the queue's node or process is down"}
	case broker.ReadRefusal(broker.NotFound, "", reason).Cause == broker.Unavailable:
		code = broker.NotFound
	}
	return broker.ReadRefusal(code, "", reason)
}

// cannot refuses what AMQP 1.0 has no means for. The text completes "AMQP 1.0 …".
func cannot(format string, args ...any) error {
	return broker.Refuse(broker.NotImplemented, "AMQP 1.0 %s; use --protocol amqp091", fmt.Sprintf(format, args...))
}
