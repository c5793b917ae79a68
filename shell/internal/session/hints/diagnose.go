// Package hints says why a step failed, and what to do about it. It only looks, and where it
// cannot look it says less: its own errors never replace the step's.
package hints

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// Timeout is the longest that advice is worth waiting for.
const Timeout = 2 * time.Second

// ExchangeTypes are the types that every broker has.
var ExchangeTypes = []string{"direct", "fanout", "topic", "headers"}

// Advisor gives advice on the steps of one connection.
type Advisor struct {
	Conn *link.Conn
	Hub  interface {
		Conns() []*link.Conn
		LastSend() (adapter.Request, *link.Conn)
	}
}

// Attempt is what a failed step was given. Fields that its command lacks are empty.
type Attempt struct {
	// DeclaresQueue is true if the user asked for the declare, and false if a destination implied it.
	DeclaresQueue bool
	Arguments     broker.Table
	ExchangeType  string
	Subscription  string
	// Binding is what a bind was to make.
	Binding *broker.Binding
}

// Diagnose adds the cause and the fix to an error, where it knows them.
func (a Advisor) Diagnose(ctx context.Context, err error, attempt Attempt) error {
	if fail.Is[*tls.CertificateVerificationError](err) {
		return fail.Explain(err, "name the certificate that signed the broker's with --ca FILE; "+
			"--insecure skips the check")
	}
	refusal, refused := errors.AsType[*broker.Refusal](err)
	if !refused && errors.Is(err, target.ErrNeedsAPI) {
		return a.checkAPIAdvice(ctx, err)
	}
	if !refused {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()

	var lines []string
	declare, implied := errors.AsType[*adapter.DeclareError](err)
	if implied {
		attempt.Arguments = declare.Queue.Arguments
		lines = append(lines, "the destination declares its queue: "+render.Declaration(declare.Queue))
	}
	queueDiffers := refusal.Cause == broker.Inequivalent && refusal.Resource.Kind == broker.KindQueue
	if queueDiffers && !attempt.DeclaresQueue {
		if !implied {
			lines = append(lines, "the destination declares its queue, with the frame's headers as arguments")
		}
		lines = append(lines, "to use the queue as it stands, write /amq"+adapter.Destination("",
			refusal.Resource.Name))
	}
	if queueDiffers && !refusal.ShowsTypes {
		lines = append(lines, a.compareTypes(ctx, refusal, attempt.Arguments.Get(refusal.Argument))...)
	}
	if fix := a.fixFor(ctx, refusal, attempt); fix != "" {
		lines = append(lines, fix)
	}
	return fail.Explain(err, lines...)
}

// checkAPIAdvice finds out which server this is, if that is not known yet, since only RabbitMQ has an API to add.
func (a Advisor) checkAPIAdvice(ctx context.Context, err error) error {
	t := a.Conn.Target
	if _, known := t.Server(); known {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if a.Conn.Open(ctx) != nil || a.Conn.Dialect().Exchanges {
		return err
	}
	return cmp.Or(t.Lacks(target.Admin, ""), err)
}

// Missing suggests a name close to that of a missing queue or exchange, or else how to make it.
// It also says if the name is that of the other kind of thing.
func (a Advisor) Missing(ctx context.Context, kind broker.Kind, name string) string {
	declare := fmt.Sprintf("%s declare %s%s", kind, name, wording.If(kind != broker.KindQueue, " TYPE"))
	if kind == broker.KindQueue && a.exists(ctx, broker.KindExchange, name) {
		return name + " is an exchange, not a queue; to have both: " + declare
	}
	if kind == broker.KindExchange && a.exists(ctx, broker.KindQueue, name) {
		return name + " is a queue, not an exchange; to have both: " + declare
	}
	closest := wording.Closest(name, a.Conn.Inspect().NamesOf(ctx, kind))
	if len(closest) > 0 {
		return "did you mean " + strings.Join(closest, " or ") + "?"
	}
	return "make it with: " + declare
}

func (a Advisor) exists(ctx context.Context, kind broker.Kind, name string) bool {
	return name != "" && slices.Contains(a.Conn.Inspect().NamesOf(ctx, kind), name)
}

// compareTypes adds what RabbitMQ leaves out when it says: received '5' but current is '5'.
func (a Advisor) compareTypes(ctx context.Context, refusal *broker.Refusal, received broker.Value) []string {
	if received == nil || refusal.Argument == "x-queue-type" {
		return nil
	}
	line := fmt.Sprintf("%s was sent as '%s' of type %s", refusal.Argument, broker.Text(received), received.Type())
	info, _ := a.Conn.Inspect().Queue(ctx, refusal.Resource.Name) // A queue that cannot be read has no arguments.
	if current := info.Arguments.Get(refusal.Argument); current != nil {
		return []string{
			fmt.Sprintf("%s, and the queue has '%s' of type %s", line, broker.Text(current), current.Type()),
		}
	}
	return []string{line + "; values that look alike differ if one is a string and the other a number"}
}

func (a Advisor) fixFor(ctx context.Context, r *broker.Refusal, attempt Attempt) string {
	if r.Code == broker.ResourceLocked {
		return "only the connection that declared an exclusive queue may use it; others can still send to it, " +
			"by /amq/queue/NAME"
	}
	switch r.Cause {
	case broker.Missing:
		if attempt.Binding != nil {
			if fix := a.misplacedName(ctx, *attempt.Binding); fix != "" {
				return fix
			}
		}
		return a.Missing(ctx, r.Resource.Kind, r.Resource.Name)
	case broker.FailedLogin:
		return wording.If(r.Code == broker.NotAllowed && a.Conn.Target.Login.Vhost == "",
			"the host header is the vhost, not the machine; leave it out, or write host:/")
	case broker.Inequivalent:
		return "a declare must repeat what is there; to change it, delete it first"
	case broker.UnknownExchangeType:
		return "the usual types are " + strings.Join(ExchangeTypes, ", ") + wording.DidYouMean(attempt.ExchangeType,
			ExchangeTypes)
	case broker.InvalidDestination:
		// The gateway's own refusal says this already. RabbitMQ's plugin does not.
		return wording.If(!a.Conn.Target.Can(target.AMQP),
			"a name cannot be empty or hold a slash; write a.b, or a%%2Fb to keep the slash")
	case broker.UnknownSubscription:
		return "subscriptions lists them" + a.SubscriptionHint(attempt.Subscription)
	case broker.InvalidAck:
		return "ack N and nack N settle a message by its number, with the headers that the version needs"
	}
	return ""
}

// SubscriptionHint ends a sentence about an unknown subscription, with another connection that has it or a close name.
func (a Advisor) SubscriptionHint(id string) string {
	for _, other := range a.Hub.Conns() {
		if other != a.Conn && other.Subs.Find(id) != nil {
			return fmt.Sprintf("; connection %s has one, so start the step with @%[1]s", other.Name)
		}
	}
	var ids []string
	for _, s := range a.Conn.Subs.List() {
		ids = append(ids, s.ID)
	}
	return wording.DidYouMean(id, ids)
}
