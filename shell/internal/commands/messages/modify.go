package messages

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// This file has the flags of nack that ask for the outcome modified of AMQP 1.0.

func checkNack(c *params.Call) error {
	return errors.Join(checkSpans(c), c.AtMostOne("no-requeue", "failed"), c.AtMostOne("no-requeue", "undeliverable"), c.AtMostOne("no-requeue", "annotate"))
}

// modificationOf returns nil if the step asks for none. It fails if any of the messages cannot be given it.
func modificationOf(ctx context.Context, call *interp.Call, messages []link.Unsettled) (*broker.Modification, error) {
	m := &broker.Modification{Failed: call.Has("failed"), UndeliverableHere: call.Has("undeliverable")}
	var annotations amqp10.Map
	for _, v := range call.Values("annotate") {
		if !strings.HasPrefix(v.Name, "x-") {
			// RabbitMQ would end the session, and so give back all that the subscription holds.
			return nil, fail.Usage("an annotation's name must start with x-, as in x-%s", v.Name)
		}
		value := amqp10.Value(amqp10.String(v.Text))
		if v.Typed != nil {
			value = convert.ValueTo10(v.Typed)
		}
		annotations = annotations.With(v.Name, value)
	}
	if !m.Failed && !m.UndeliverableHere && annotations == nil {
		return nil, nil
	}
	if !m.UndeliverableHere {
		for _, h := range call.Values("header") {
			if h.Name == "requeue" {
				return nil, fail.Usage("the header requeue does not go with --failed or --annotate; to discard, add --undeliverable")
			}
		}
	}
	m.Annotations = convert.EncodeAnnotations(annotations)
	for _, u := range messages {
		conn, queue := u.Sub.Conn, u.Sub.Queue.Name
		if err := conn.Require10("the outcome modified"); err != nil {
			return nil, err
		}
		if annotations == nil {
			continue
		}
		kind, err := conn.Inspect().QueueType(ctx, queue)
		if err != nil {
			return nil, err
		}
		if kind != "" && kind != broker.Quorum {
			return nil, fmt.Errorf("only a quorum queue keeps annotations, and %s is of the type %s", queue, kind)
		}
	}
	return m, nil
}
