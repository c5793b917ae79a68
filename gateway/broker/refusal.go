package broker

import (
	"errors"
	"fmt"
	"strings"
)

// Code is an AMQP reply code.
type Code int

// The reply codes that RabbitMQ uses.
const (
	ContentTooLarge    Code = 311
	NoRoute            Code = 312
	ConnectionForced   Code = 320
	AccessRefused      Code = 403
	NotFound           Code = 404
	ResourceLocked     Code = 405
	PreconditionFailed Code = 406
	FrameError         Code = 501
	SyntaxError        Code = 502
	CommandInvalid     Code = 503
	ChannelError       Code = 504
	UnexpectedFrame    Code = 505
	ResourceError      Code = 506
	NotAllowed         Code = 530
	NotImplemented     Code = 540
	InternalError      Code = 541
)

var codeNames = map[Code]string{
	ContentTooLarge:    "content_too_large",
	NoRoute:            "no_route",
	ConnectionForced:   "connection_forced",
	AccessRefused:      "access_refused",
	NotFound:           "not_found",
	ResourceLocked:     "resource_locked",
	PreconditionFailed: "precondition_failed",
	FrameError:         "frame_error",
	SyntaxError:        "syntax_error",
	CommandInvalid:     "command_invalid",
	ChannelError:       "channel_error",
	UnexpectedFrame:    "unexpected_frame",
	ResourceError:      "resource_error",
	NotAllowed:         "not_allowed",
	NotImplemented:     "not_implemented",
	InternalError:      "internal_error",
}

// String returns the code's name, such as "not_found", or "" for an unknown code.
func (c Code) String() string { return codeNames[c] }

// CodeNamed returns the code with that name, or 0.
func CodeNamed(name string) Code {
	for code, known := range codeNames {
		if known == name {
			return code
		}
	}
	return 0
}

// ClosesConnection reports whether RabbitMQ closes the whole connection for c, not only the channel.
func (c Code) ClosesConnection() bool { return c == ConnectionForced || c >= 500 }

// Refusal is an error that the broker answered with. Any other error means that there was no answer.
type Refusal struct {
	// Code is 0 where AMQP has none: for a negative confirm, and for STOMP's own errors.
	Code Code
	// Title is the message header of the ERROR frame, where that is not the code's name.
	Title string
	// Reason is the broker's explanation.
	Reason string
	// Cause is what went wrong, if it is one of the causes that can be told apart.
	Cause Cause
	// Resource is the queue or exchange that is Missing or Inequivalent.
	Resource Resource
	// Argument names the flag or argument that is Inequivalent.
	Argument string
	// ShowsTypes is true if Reason gives the types of Argument's two values.
	ShowsTypes bool
}

// Refuse returns a refusal with a formatted reason.
func Refuse(code Code, format string, args ...any) error {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// Error returns, for example, "404 not_found: no queue 'a' in vhost '/'".
func (r *Refusal) Error() string {
	text := r.Reason
	if r.Code != 0 {
		text = fmt.Sprintf("%d %s: %s", int(r.Code), r.Code, text)
	}
	if r.Title != "" {
		text = r.Title + ": " + text
	}
	return text
}

// CodeOf returns the reply code of the refusal in err, or 0.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code
	}
	return 0
}

// ErrNacked is the refusal for a publish that the broker confirmed negatively.
var ErrNacked error = &Refusal{
	Title:  "Publish nacked",
	Reason: "a queue rejected the message: it is full and its overflow is reject-publish, or it is down; any other queue that the message reached has it",
}

// ErrClosed is wrapped by the error for any use of a connection that has ended.
var ErrClosed = errors.New("the connection is closed")

// Current returns the value that an Inequivalent refusal quotes as the existing one, and reports whether it quotes any.
func (r *Refusal) Current() (value string, quoted bool) {
	_, value, _ = strings.Cut(r.Reason, "but current is ")
	_, value, _ = strings.Cut(value, "'")
	value, _, quoted = strings.Cut(value, "'")
	return value, quoted && r.Cause == Inequivalent
}
