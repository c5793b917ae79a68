// Package mgmtlink answers the requests that clients of AMQP 1.0 send over RabbitMQ's management link,
// which is how they declare queues, exchanges and bindings. It may change in any release.
package mgmtlink

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
)

// Answer carries out one request with the rights of the connection's user. Most failures are answers, with a status.
// The error is for the rest, and ends the session: a missing permission, or a request that is not understood.
func Answer(ctx context.Context, conn *engine.Conn, m amqp10.Message) (amqp10.Message, *amqp10.Error) {
	sections, err := amqp10.ParseSections(m.Bare)
	if err != nil {
		return amqp10.Message{}, sessionError(err)
	}
	p := sections.Properties
	if p == nil || p.ReplyTo != "$me" || sections.BodyKind != amqp10.DescribesValue {
		return amqp10.Message{}, amqp10.Fail(amqp10.InternalError,
			"a management request needs a method in subject, a path in to, $me in reply-to, and an amqp-value body")
	}
	values, err := amqp10.SectionValues(sections.Body)
	if err != nil {
		return amqp10.Message{}, sessionError(err)
	}
	r, err := request{conn: conn, method: p.Subject, body: values[0]}.route(ctx, p.To)
	if f, isFailure := errors.AsType[*failure](err); isFailure {
		r = response{f.status, amqp10.String(strings.ToValidUTF8(f.reason, "\uFFFD"))}
	} else if err != nil {
		return amqp10.Message{}, sessionError(err)
	}
	answer := amqp10.Sections{
		Properties:  &amqp10.Properties{Subject: strconv.Itoa(r.status), CorrelationID: p.MessageID},
		Application: amqp10.Map{entry("http:response", amqp10.String("1.1"))},
		Body:        amqp10.AppendSection(nil, amqp10.DescribesValue, r.body),
	}
	return amqp10.Message{Bare: answer.Append(nil)}, nil
}

type request struct {
	conn   *engine.Conn
	method string
	body   amqp10.Value
}

type response struct {
	status int
	body   amqp10.Value
}

var noContent = response{status: http.StatusNoContent}

func (r request) route(ctx context.Context, target string) (response, error) {
	path, query, _ := strings.Cut(target, "?")
	segments := strings.Split(path, "/")
	var escaped string
	if len(segments) > 2 {
		escaped = segments[2]
		segments[2] = "*"
	}
	name, err := unescape(escaped)
	if err != nil {
		return response{}, err
	}
	fields, hasFields := r.body.(amqp10.Map)
	switch route := r.method + " " + strings.Join(segments, "/"); {
	case route == "PUT /queues/*" && hasFields:
		return r.declareQueue(name, fields)
	case route == "PUT /exchanges/*" && hasFields:
		return r.declareExchange(ctx, name, fields)
	case route == "POST /bindings" && hasFields:
		return r.bind(ctx, fields)
	case route == "PUT /auth/*" && name == "tokens":
		return response{}, amqp10.Fail(amqp10.NotImplemented, "this broker takes passwords, and no tokens")
	case r.body != nil: // The other requests have no body.
	case route == "GET /queues/*":
		return r.describeQueue(name)
	case route == "DELETE /queues/*":
		return r.deleteQueue(ctx, name)
	case route == "DELETE /queues/*/messages":
		return r.purgeQueue(ctx, name)
	case route == "DELETE /exchanges/*":
		return r.deleteExchange(ctx, name)
	case route == "GET /bindings":
		return r.listBindings(query)
	case route == "DELETE /bindings/*":
		return r.unbind(ctx, escaped)
	}
	return response{}, amqp10.Fail(amqp10.InternalError,
		"there is no management request %.20q %.300q with a body of type %s", r.method, path, amqp10.TypeOf(r.body))
}

func unescape(part string) (string, error) {
	text, err := url.PathUnescape(part)
	if err != nil {
		return "", fail(http.StatusBadRequest, "the path is not percent-encoded: %v", err)
	}
	return text, nil
}

// failure is an error that is answered with a status.
type failure struct {
	status int
	reason string
}

func (f *failure) Error() string { return f.reason }

func fail(status int, format string, args ...any) error {
	return &failure{status, fmt.Sprintf(format, args...)}
}

// refused gives a refusal by the engine a status: the one that is given if it has that code, and otherwise 400.
// A missing permission gets none.
func refused(err error, code broker.Code, status int) error {
	refusal, isRefusal := errors.AsType[*broker.Refusal](err)
	switch {
	case !isRefusal || refusal.Code == broker.AccessRefused:
		return err
	case refusal.Code == code:
		return &failure{status, refusal.Reason}
	}
	return &failure{http.StatusBadRequest, refusal.Reason}
}

// badRequest is refused where every code means 400.
func badRequest(err error) error { return refused(err, 0, http.StatusBadRequest) }

func hasCause(err error, cause broker.Cause) bool {
	refusal, isRefusal := errors.AsType[*broker.Refusal](err)
	return isRefusal && refusal.Cause == cause
}

func sessionError(err error) *amqp10.Error {
	if e, isReady := errors.AsType[*amqp10.Error](err); isReady {
		return e
	}
	if refusal, isRefusal := errors.AsType[*broker.Refusal](err); isRefusal && refusal.Code == broker.AccessRefused {
		return amqp10.Fail(amqp10.UnauthorizedAccess, "%s", refusal.Reason)
	}
	return amqp10.Fail(amqp10.InternalError, "%v", err)
}
