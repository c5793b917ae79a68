package messages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

const defaultTransaction = "tx"

// TransactionCommands returns begin, commit and abort, which have no use on the command line.
func TransactionCommands() []*interp.Entry {
	name := params.Params{params.Optional("NAME", params.Text)}
	const which = "Without NAME it ends the one that begin started, or else the only one."
	held := []string{"subscribe /queue/jobs", "begin", "send /queue/jobs one"}
	ending := func(verb frames.Command) interp.Handler {
		return func(ctx context.Context, call *interp.Call) error { return endTransaction(ctx, call, verb) }
	}
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "begin", Summary: "Start a transaction, which holds what is sent and settled until commit",
			Detail: "It sends a BEGIN frame. Then send, resend, answer, ack and nack on that connection join the transaction by themselves. " +
				"A frame joins it only by its transaction header. NAME is " + defaultTransaction + " unless given.",
			Params: name, Examples: append(slices.Clip(held), "commit"),
		},
		Run: runBegin,
	}, {
		Spec: params.Spec{
			Name: "commit", Summary: "Carry out what a transaction holds", Detail: which,
			Params: name, Examples: append(slices.Clip(held), "commit"),
		},
		Run: ending(frames.Commit),
	}, {
		Spec: params.Spec{
			Name: "abort", Summary: "End a transaction without carrying out what it holds", Detail: which,
			Params: name, Examples: append(slices.Clip(held), "abort"),
		},
		Run: ending(frames.Abort),
	}}
}

func transactionFrame(verb frames.Command, name string) adapter.Request {
	return compose.Request(verb, []params.Value{{Name: "transaction", Text: name}})
}

func runBegin(ctx context.Context, call *interp.Call) error {
	if _, implicit := call.Conn.Transactions(); implicit != "" {
		return fail.Usage("transaction %s is open; commit or abort it, or start a second with: BEGIN transaction:NAME", implicit)
	}
	name := cmp.Or(call.Text("NAME"), defaultTransaction)
	if err := call.Conn.Do(ctx, transactionFrame(frames.Begin, name)); err != nil {
		return err
	}
	call.Conn.MakeImplicit(name)
	return nil
}

func endTransaction(ctx context.Context, call *interp.Call, verb frames.Command) error {
	open, implicit := call.Conn.Transactions()
	name := cmp.Or(call.Text("NAME"), implicit)
	switch {
	case len(open) == 0:
		return fail.Usage("no transaction is open on %s; begin starts one", call.Conn.Name)
	case name == "" && len(open) == 1:
		name = open[0]
	case !slices.Contains(open, name):
		// A STOMP broker would close the connection over a wrong name, and so drop the others.
		return fail.Usage("name one of the open transactions: %s", strings.Join(open, ", "))
	}
	return call.Conn.Do(ctx, transactionFrame(verb, name))
}

// inTransaction puts a command's SEND, ACK or NACK in the transaction that begin started, unless it names one itself.
// A typed frame stays as it was typed.
func inTransaction(call *interp.Call, r adapter.Request) adapter.Request {
	canJoin := r.Command == frames.Send || r.Command == frames.Ack || r.Command == frames.Nack
	if !canJoin || call.Frame() != nil {
		return r
	}
	return inTransactionOn(call.Conn, r)
}

func inTransactionOn(c *link.Conn, r adapter.Request) adapter.Request {
	if _, implicit := c.Transactions(); implicit != "" && !r.Headers.Has("transaction") {
		r.Headers = slices.Clone(r.Headers)
		r.Headers.Add("transaction", implicit)
	}
	return r
}
