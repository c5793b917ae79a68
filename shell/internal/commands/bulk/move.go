package bulk

import (
	"context"
	"regexp"
	"slices"
	"sync"

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/syntax"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/transfer"
)

func moveCommand() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name: "move", Summary: "Move messages from a queue, losing none",
			Detail: "Without DEST, dead letters return to the queue that they last died in. " +
				"A message leaves its queue only once its copy is confirmed and routed, " +
				"so a move that is killed may duplicate. It stops before a full queue would drop a message, " +
				"and looks at no more messages than were ready when it began. " +
				"A filter or --dry-run puts messages back, and needs --force where peek does.",
			Params: command.Params{
				command.Required("QUEUE", command.Queue),
				command.Optional("DEST", command.Destination),
			},
			Flags: slices.Concat(command.Params{
				command.Flag("count", command.Number, "move at most N"),
				command.Toggle("dry-run", "change nothing, and show what would be moved"),
				forceFlag,
				command.Flag("to-broker", "BROKER", "publish to this broker, vhost or open connection; "+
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
		Check: func(c *command.Call) error { return c.AtMostOne("DEST", "to-origin") },
		Needs: target.AMQP, Writes: "publish", Traits: interp.Changes, Control: runMove,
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
	move.From, err = transfer.Open(ctx, from, sourceName(call), call.Has("force"))
	if err != nil {
		return err
	}
	origin := move.From
	if !sameVhost(receiver, call.Conn) {
		origin = nil
	}
	move.Sink = transfer.NewSink(to, origin, waiverFor(call, move))
	err = runOpenedMove(ctx, call, move, receiver)
	filter.reportUnread(call, "the filter")
	return explainPublish(ctx, call, receiver, err)
}

// connectToOther returns the connection for --to-broker. release closes it, if it was opened for this step.
func connectToOther(ctx context.Context, call *interp.Call, s *interp.Session) (_ *link.Conn, release func(), _ error) {
	if named := s.Hub.Find(call.Text("to-broker")); named != nil {
		return named, func() {}, checkReceiver(call, named.Target)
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
	if err := checkReceiver(call, t); err != nil {
		return nil, nil, err
	}
	conn, release := s.Hub.Borrow(t)
	return conn, release, nil
}

func checkReceiver(call *interp.Call, t *target.Target) error {
	if !t.Can(target.AMQP) {
		return fail.Usage("--to-broker needs an amqp:// broker, since STOMP does not say whether a message was routed")
	}
	if call.Has("dry-run") {
		return nil
	}
	if call.Conn.Target.Can(target.Lasting) && !t.Can(target.Lasting) {
		return fail.Refuse("Would lose messages", "%s keeps nothing once this shell has ended; "+
			"to work on a copy there, use dump and replay", t.Label)
	}
	return t.RequireWrite("publish")
}

// waiverFor lets --force accept drops at the destination only if it cannot have been given in order
// to put messages back. Otherwise a filtered move from a quorum queue would always be unguarded.
func waiverFor(call *interp.Call, move transfer.Move) transfer.Waiver {
	waiver := waiverOf(call)
	putsBack := move.Wanted != nil || move.Preview != nil || move.To == nil
	if call.Has("force") && (!putsBack || move.From.PutBackRisk() == nil) {
		waiver.SeenLimits = true
	}
	return waiver
}

// runOpenedMove runs a move, closes its source, and reports what was done.
func runOpenedMove(ctx context.Context, call *interp.Call, move transfer.Move, receiver *link.Conn) error {
	err := move.Check(ctx)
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
		return moveErr
	}
	if report.Moved == 0 && report.NotDead > 0 {
		return fail.Refuse("Nothing moved", "the messages have no x-death to say where they came from, "+
			"so give a DEST: move %s %s",
			syntax.Quote(report.From), likelyOrigin(ctx, call, report.From))
	}
	return nil
}

// errorSuffix matches what frameworks add to a queue's name for the queue of its failed messages.
var errorSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[._:-](errors?|skipped|failed|dlq|dead|dead[._-]?letters?|parked|rescued)$`)
})

// likelyOrigin guesses the queue that an error queue serves. Without a guess it returns "DEST".
func likelyOrigin(ctx context.Context, call *interp.Call, queue string) string {
	origin := errorSuffix().ReplaceAllString(queue, "")
	if exists, _ := call.Conn.Inspect().QueueExists(ctx, origin); exists && origin != queue {
		return syntax.Quote(origin)
	}
	return "DEST"
}
