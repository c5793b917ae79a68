package look

import (
	"context"
	"errors"

	"stompsh/shell/internal/dialect"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/target"
)

// explainWithoutAPI matches a destination against this shell's subscriptions, by the server's own wildcards.
func explainWithoutAPI(ctx context.Context, call *interp.Call) error {
	if call.Conn.Target.Can(target.AMQP) {
		return target.ErrNeedsAPI
	}
	if err := call.Conn.Open(ctx); err != nil {
		return err
	}
	d := call.Conn.Dialect()
	if d.Exchanges {
		return target.ErrNeedsAPI
	}
	if why := d.Lacks(dialect.Wildcards); why != "" {
		return errors.New("the route cannot be known: " + why)
	}
	if call.Has("KEY") {
		return fail.Usage("%s, so give a destination alone", d.Lacks(dialect.Exchanges))
	}
	reach := event.Reach{Destination: call.Text("EXCHANGE|DEST"), Server: d.Title, Subscriptions: []event.ReachedBy{}}
	for _, conn := range call.Hub.Conns() {
		if conn.Target != call.Conn.Target {
			continue
		}
		for _, sub := range conn.Subs() {
			matches := sub.Active && d.Matches(sub.Destination, reach.Destination)
			row := event.ReachedBy{ID: sub.ID, Destination: sub.Destination, Matches: matches}
			reach.Subscriptions = append(reach.Subscriptions, row)
		}
	}
	call.Emit(reach)
	if hint := d.UnknownPrefix(reach.Destination); hint != "" {
		call.Note("%s", hint)
	}
	return nil
}
