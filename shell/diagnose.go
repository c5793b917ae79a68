package shell

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/spelling"
)

var (
	missingResource = regexp.MustCompile(`no (queue|exchange) '(.*)' in vhost`)
	inequivalent    = regexp.MustCompile(`inequivalent arg '(.*?)' for (queue|exchange) '(.*)' in vhost`)
)

// diagnose adds the cause and the fix to a refusal.
func (in *invocation) diagnose(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	if !refused || is[stepError](err) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // advice is not worth a long wait
	defer cancel()
	var lines []string
	declared := in.Table("ARGUMENTS")
	if declare, implicit := errors.AsType[*gateway.DeclareError](err); implicit {
		declared = declare.Queue.Arguments
		lines = append(lines, "the destination declares its queue: "+render.Declaration(declare.Queue))
		if refusal.Code == broker.PreconditionFailed && inequivalent.MatchString(refusal.Reason) || refusal.Code == broker.AccessRefused {
			lines = append(lines, "to use an existing queue as it stands, write /amq"+gateway.Destination("", declare.Queue.Name))
		}
	}
	if m := missingResource.FindStringSubmatch(refusal.Reason); m != nil {
		lines = append(lines, in.adviseMissing(ctx, broker.Kind(m[1]), m[2]))
	}
	if m := inequivalent.FindStringSubmatch(refusal.Reason); m != nil && m[2] == "queue" && !strings.Contains(refusal.Reason, "of type") {
		lines = append(lines, in.adviseTypes(ctx, m[3], m[1], declared.Get(m[1]))...)
	}
	if advice := in.advise(refusal); advice != "" {
		lines = append(lines, advice)
	}
	return explain(err, lines...)
}

func (in *invocation) adviseMissing(ctx context.Context, kind broker.Kind, name string) string {
	if closest := spelling.Closest(name, in.conn.NamesOf(ctx, kind)); len(closest) > 0 {
		return "did you mean " + strings.Join(closest, " or ") + "?"
	}
	return fmt.Sprintf("make it with: %s declare %s%s", kind, name, unless(kind == broker.KindQueue, " TYPE"))
}

// adviseTypes adds what RabbitMQ leaves out when it says: received '5' but current is '5'.
func (in *invocation) adviseTypes(ctx context.Context, queue, argument string, received broker.Value) []string {
	if received == nil || argument == "x-queue-type" {
		return nil
	}
	line := fmt.Sprintf("%s was sent as '%s' of type %s", argument, broker.Text(received), received.Type())
	if view, err := in.conn.View(ctx); err == nil {
		info, _ := view.Queue(ctx, queue) // it has no arguments if it cannot be read
		if current := info.Arguments.Get(argument); current != nil {
			return []string{fmt.Sprintf("%s, and the queue has '%s' of type %s", line, broker.Text(current), current.Type())}
		}
	}
	return []string{line + "; values that look alike differ if one is a string and the other a number"}
}

func (in *invocation) advise(r *broker.Refusal) string {
	switch {
	case r.Code == broker.ResourceLocked:
		return "only the connection that declared an exclusive queue may use it; others can still send to it, by /amq/queue/NAME"
	case r.Code == broker.NotAllowed && r.Title == "Bad CONNECT":
		return "the host header is the vhost, not the machine; leave it out, or write host:/"
	case inequivalent.MatchString(r.Reason):
		return "a declare must repeat what is there; to change it, delete it first"
	case strings.Contains(r.Reason, "exchange type"):
		return "the usual types are " + strings.Join(exchangeTypes, ", ") + spelling.DidYouMean(in.Text("TYPE"), exchangeTypes)
	case r.Title == "No subscription found":
		return "subscriptions lists them" + in.subscriptionHint(in.Text("ID"))
	case strings.HasSuffix(r.Title, " header") && strings.Contains(r.Reason, "ACK"):
		return "ack N and nack N settle a message by its number, with the headers that the version needs"
	}
	return ""
}

var exchangeTypes = []string{"direct", "fanout", "topic", "headers"}
