package target

import (
	"context"
	"errors"
	"fmt"

	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/output/fail"
)

// Capability is something that a broker lets the shell do. Capabilities combine with |.
type Capability uint

// The capabilities.
const (
	// Control means that the broker runs in this process, so the shell can restart it, open
	// listeners in front of it and move its clock.
	Control Capability = 1 << iota
	// Admin means that the whole vhost can be listed, and that policies, vhosts and definitions can be changed.
	// On a live broker that takes its management API, which only Require looks for.
	Admin
	// Topology means that queues, exchanges and bindings can be declared and deleted. Over STOMP that takes the API too.
	Topology
	// AMQP means that messages can be taken one by one, that headers keep their types, and that a
	// publish tells whether it was routed.
	AMQP
	// Write means that the user has not made the broker read-only.
	Write
	// Live means that the broker is another process, with clients and a clock of its own.
	Live
	// Lasting means that the broker's messages are still there when the shell has ended.
	Lasting
)

// ErrNeedsAPI is wrapped by the error for what a connection alone cannot tell or do.
var ErrNeedsAPI = errors.New("this needs the broker's management API: add --api http://HOST:15672")

// OnlySTOMP explains why a step over STOMP needs the management API, which noAPI says is lacking.
func OnlySTOMP(noAPI error) error {
	return fmt.Errorf("STOMP itself knows no queues, exchanges or bindings; %w", noAPI)
}

// Can reports whether the broker has all of the capabilities, without counting those that its management API would add.
func (t *Target) Can(wanted Capability) bool { return t.capabilities&wanted == wanted }

// Require explains the first capability that the broker lacks, or returns nil. command names what needs them.
// It looks for the management API only if one of them depends on that.
func (t *Target) Require(ctx context.Context, wanted Capability, command string) error {
	return t.explain(wanted, command, func() error {
		_, err := t.APIOf(ctx, "")
		return err
	})
}

// Lacks is Require from what is known so far, and never waits. A management API that may yet be found counts as there.
// Any goroutine may call it.
func (t *Target) Lacks(wanted Capability, command string) error {
	return t.explain(wanted, command, t.knownNoAPI)
}

func (t *Target) explain(wanted Capability, command string, noAPI func() error) error {
	missing := wanted &^ t.capabilities
	if missing&Control != 0 {
		return fmt.Errorf("%s works only on the embedded engine, and %s is a live broker", command, t.Label)
	}
	if missing&(Admin|Topology) != 0 {
		err := noAPI()
		if errors.Is(err, ErrNeedsAPI) && missing&Admin == 0 {
			return OnlySTOMP(err)
		}
		if err != nil {
			return err
		}
	}
	if missing&AMQP != 0 {
		return errors.New("STOMP cannot take one message without subscribing, nor keep a header's type; " +
			"use an amqp:// broker")
	}
	return nil
}

// Met tells of the kind of server that a STOMP connection has reached.
func (t *Target) Met(server dialect.Dialect) { t.server.Store(&server) }

// Server returns the dialect of the broker. It reports false for a STOMP server that has been neither met nor named.
// Any goroutine may call it.
func (t *Target) Server() (dialect.Dialect, bool) {
	if t.Can(AMQP) {
		return dialect.Gateway, true
	}
	if met := t.server.Load(); met != nil {
		return *met, true
	}
	named, err := dialect.Named(t.Dialect)
	return named, err == nil
}

// RequireWrite refuses an action on a read-only broker. The action completes "this would …".
func (t *Target) RequireWrite(format string, args ...any) error {
	if t.Can(Write) {
		return nil
	}
	refusal := fail.Refuse("Read-only", "%s is read-only, and this would %s", t.Label, fmt.Sprintf(format, args...))
	if t.ReadOnlyAs == "" {
		return refusal
	}
	return fail.Explain(refusal, fmt.Sprintf("it is taken for the read-only broker %s; "+
		"to write to it, give it a name of its own in the config file, with read_only = false", t.ReadOnlyAs))
}
