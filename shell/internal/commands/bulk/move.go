package bulk

import (
	"context"
	"slices"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

func moveCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "move", Summary: "Move messages from a queue, losing none",
			Detail: "Without DEST, dead letters return to the queue that they last died in. " +
				"A message leaves its queue only once its copy is confirmed and routed, " +
				"so a move that is killed may duplicate. It looks at no more messages than were ready when it began. " +
				"It stops before the destination would drop a message, which only the management API shows on a live broker. " +
				"A filter puts messages back, and needs consent where peek does. " +
				"Where that needs none, --force accepts the drops by a limit that can be seen.",
			Params: params.Params{
				params.Required("QUEUE", params.Queue),
				params.Optional("DEST", params.Destination),
			},
			Flags: slices.Concat(params.Params{
				params.Flag("count", params.Number, "move at most N"),
				params.Toggle("dry-run", "change nothing, and show the effect; where looking is harmless, show each message too"),
				params.Flag("to-broker", "BROKER", "publish to this broker, vhost or open connection; "+
					"without DEST, to the queue of the same name"),
			}, planFlags),
			Examples: []string{
				"queue declare urgent",
				"send jobs now -H rush:yes",
				"send jobs later",
				"move jobs urgent -H rush:yes",
				"expect queue urgent ready=1",
			},
		},
		Check: func(c *params.Call) error { return c.AtMostOne("DEST", "to-origin") },
		Harms: append([]guard.Harm{guard.Drops}, PutBackHarms...), Forces: forcedOnCopies,
		Needs: target.AMQP, Writes: "move messages", Traits: interp.Changes, Control: runMove,
	}
}

func runMove(ctx context.Context, call *interp.Call, s *interp.Session) error {
	plan, filter, err := planOf(ctx, call)
	if err != nil {
		return err
	}
	from, err := siteOf(ctx, call, call.Conn)
	if err != nil {
		return err
	}
	defer from.Close(ctx)
	receiver, to := call.Conn, from
	if call.Has("to-broker") {
		var release func()
		receiver, release, err = connectToOther(ctx, call, s)
		if err != nil {
			return err
		}
		defer release()
		to, err = siteOf(ctx, call, receiver)
		if err != nil {
			return err
		}
		defer to.Close(ctx)
	}
	plan.To, err = destinationOf(ctx, call, to)
	if err != nil {
		return err
	}
	if call.Has("to-broker") && plan.To == nil && !plan.ToOrigin {
		plan.To = &transfer.Address{Key: sourceName(call)}
		if err := transfer.CheckExists(ctx, to, *plan.To); err != nil {
			return err
		}
	}
	move := transfer.Move{Plan: plan}
	move.From, err = transfer.Open(ctx, from, sourceName(call), transfer.Purpose{Keeps: true, PutsBack: plan.Wanted != nil})
	if err != nil {
		return err
	}
	move.Sink = transfer.NewSink(to)
	defer move.Sink.Close(ctx)
	move.Sink.Origin = move.From
	move.Sink.Beside = sameVhost(receiver, call.Conn)
	move.Sink.IgnoresLimits = forcesLimits(call, move)
	err = runOpenedMove(ctx, call, move, receiver)
	filter.reportUnread(call, "the filter")
	return explainPublish(ctx, call, receiver, err)
}

// connectToOther returns the connection for --to-broker. release closes it, if it was opened for this step.
func connectToOther(ctx context.Context, call *interp.Call, s *interp.Session) (_ *link.Conn, release func(), _ error) {
	if named := s.Hub.Find(call.Text("to-broker")); named != nil {
		return named, func() {}, checkReceiver(ctx, call, named.Target)
	}
	address, err := s.OtherBroker(ctx, call.Text("to-broker"))
	if err != nil {
		return nil, nil, err
	}
	if here := call.Conn.Target; address.API == "" && address.Host == here.Host {
		address.API = here.API // This is another vhost of the same broker.
	}
	t, err := s.Hub.Target(address)
	if err != nil {
		return nil, nil, fail.AsUsage(err)
	}
	if err := checkReceiver(ctx, call, t); err != nil {
		return nil, nil, err
	}
	conn, release := s.Hub.Borrow(t)
	return conn, release, nil
}

func checkReceiver(ctx context.Context, call *interp.Call, t *target.Target) error {
	if !t.Can(target.AMQP) {
		return fail.Usage("--to-broker needs an amqp:// broker, since STOMP does not say whether a message was routed")
	}
	if call.Has("dry-run") {
		return nil
	}
	// This comes before the rest of the effect, since a new engine has no queue to work that out with.
	if risks := risksOfReceiver(call, t); risks != nil {
		if err := call.Conn.Guard().Check(ctx, guard.Effect{Does: "move messages to " + t.Label, Risks: risks}); err != nil {
			return err
		}
	}
	return t.RequireWrite("publish")
}

func risksOfReceiver(call *interp.Call, t *target.Target) []guard.Risk {
	if !call.Conn.Target.Can(target.Lasting) || t.Can(target.Lasting) {
		return nil
	}
	return []guard.Risk{{
		Harm:    guard.Drops,
		Would:   "lose them when this shell ends, since " + t.Label + " keeps nothing after that",
		Instead: "work on a copy there with dump and replay",
	}}
}

// forcesLimits lets --force accept drops at the destination only if it cannot have been given in order
// to put messages back. Otherwise a filtered move from a quorum queue would always be unguarded.
func forcesLimits(call *interp.Call, move transfer.Move) bool {
	putsBack := move.Wanted != nil || move.To == nil
	return call.Has("force") && (!putsBack || move.From.CanLookFreely())
}

// passMove has the guard decide on a move. It ends a dry run that could show its messages only at a cost.
func passMove(ctx context.Context, call *interp.Call, move transfer.Move, receiver *target.Target) error {
	effect, err := move.Effect(ctx)
	if err != nil {
		return err
	}
	effect.Risks = append(effect.Risks, risksOfReceiver(call, receiver)...)
	if err := pass(ctx, call.Conn.Guard(), effect); err != nil {
		return err
	}
	if move.Preview != nil && !move.From.CanLookFreely() {
		call.Note("the messages are not shown, since looking at them would change %s; to try a filter or an edit, "+
			"use replay --dry-run on a dump", move.From.Name)
		return guard.ErrDryRun
	}
	return nil
}

// runOpenedMove runs a move, closes its source, and reports what was done.
func runOpenedMove(ctx context.Context, call *interp.Call, move transfer.Move, receiver *link.Conn) error {
	err := passMove(ctx, call, move, receiver.Target)
	if err == nil {
		err = move.From.CheckUp(ctx)
	}
	if err != nil {
		_ = move.From.Close(ctx) // Nothing has been taken.
		return err
	}
	progress := call.NewProgress("moved", min(move.From.Ready, move.Limit))
	move.AfterBatch = func(moved int) error {
		progress.Set(moved)
		return call.Hub.Pump(ctx)
	}
	report, moveErr := move.Run(ctx)
	progress.Finish()
	closeErr := move.From.Close(ctx)
	report.To = call.Text("DEST")
	if call.Has("to-broker") {
		report.Broker = receiver.Target.Label + ", vhost " + receiver.Vhost()
	}
	if move.To != nil && report.To == "" {
		report.To = move.To.Key
	}
	call.Emit(report)
	if report.Moved < move.Limit {
		noteHeld(call, move.From)
	}
	// A failure to put messages back matters more than whatever stopped the move.
	if closeErr != nil {
		return closeErr
	}
	if moveErr != nil {
		return explainSpending(moveErr, move.From)
	}
	if report.Moved == 0 && report.NotDead > 0 {
		return fail.Refuse("Nothing moved", "the messages have no x-death to say where they came from, "+
			"so give a DEST: move %s %s",
			syntax.Quote(report.From), likelyOrigin(ctx, call, report.From))
	}
	return nil
}

// explainSpending adds to a move's failure what that has cost the source's messages.
func explainSpending(err error, from *transfer.Source) error {
	if from.Spent() == 0 {
		return err
	}
	cost := "one delivery"
	if from.IsCostDouble() {
		cost = "two deliveries"
	}
	return fail.Explain(err, wording.Count(from.Spent(), "message")+" that the move had in hand went back to "+from.Name+
		", at the cost of "+cost+wording.If(from.Spent() > 1, " each"))
}

// errorSuffix matches what frameworks add to a queue's name for the queue of its failed messages.
var errorSuffix = lazy.Regexp(`(?i)[._:-](errors?|skipped|failed|dlq|dead|dead[._-]?letters?|parked|rescued)$`)

// likelyOrigin guesses the queue that an error queue serves. Without a guess it returns "DEST".
func likelyOrigin(ctx context.Context, call *interp.Call, queue string) string {
	origin := errorSuffix().ReplaceAllString(queue, "")
	if exists, _ := call.Conn.Inspect().QueueExists(ctx, origin); exists && origin != queue {
		return syntax.Quote(origin)
	}
	return "DEST"
}
