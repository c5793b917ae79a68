package shell

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/spelling"
)

// adviceTimeout is all the wait that advice is worth.
const adviceTimeout = 2 * time.Second

var (
	missingResource = regexp.MustCompile(`no (queue|exchange) '(.*)' in vhost`)
	inequivalent    = regexp.MustCompile(`inequivalent arg '(.*?)' for (queue|exchange) '(.*)' in vhost`)
)

// diagnose adds the cause and the fix to a refusal.
func (in *invocation) diagnose(ctx context.Context, err error) error {
	if is[*tls.CertificateVerificationError](err) && !is[stepError](err) {
		return explain(err, "name the certificate that signed the broker's with --ca FILE; --insecure skips the check")
	}
	refusal, refused := errors.AsType[*broker.Refusal](err)
	if !refused || is[stepError](err) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	var lines []string
	declared := in.Table("ARGUMENTS")
	if declare, implicit := errors.AsType[*gateway.DeclareError](err); implicit {
		declared = declare.Queue.Arguments
		lines = append(lines, "the destination declares its queue: "+render.Declaration(declare.Queue))
	}
	clash := inequivalent.FindStringSubmatch(refusal.Reason)
	queueClash := clash != nil && clash[2] == "queue"
	if queueClash && !in.step.is("queue declare") {
		if len(lines) == 0 {
			lines = append(lines, "the destination declares its queue, with the frame's headers as arguments")
		}
		lines = append(lines, "to use the queue as it stands, write /amq"+gateway.Destination("", clash[3]))
	}
	if m := missingResource.FindStringSubmatch(refusal.Reason); m != nil {
		lines = append(lines, in.adviseMissing(ctx, broker.Kind(m[1]), m[2]))
	}
	if queueClash && !strings.Contains(refusal.Reason, "of type") {
		lines = append(lines, in.adviseTypes(ctx, clash[3], clash[1], declared.Get(clash[1]))...)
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
	case r.Title == "Invalid destination" && in.conn.Target.Protocol == link.STOMP:
		return "a name cannot be empty or hold a slash; write a.b, or a%2Fb to keep the slash"
	case r.Title == "No subscription found":
		return "subscriptions lists them" + in.subscriptionHint(in.Text("ID"))
	case strings.HasSuffix(r.Title, " header") && strings.Contains(r.Reason, "ACK"):
		return "ack N and nack N settle a message by its number, with the headers that the version needs"
	}
	return ""
}

var exchangeTypes = []string{"direct", "fanout", "topic", "headers"}
