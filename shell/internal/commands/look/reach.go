package look

import (
	"context"
	"errors"

	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// cannotExplain says why no route can be known on a broker. A server without exchanges needs only its wildcards to be known.
func cannotExplain(t *target.Target) error {
	if server, known := t.Server(); !known || !server.Exchanges && server.Lacks(dialect.Wildcards) == "" {
		return nil
	}
	return t.Lacks(target.Admin, "explain")
}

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
	destination := call.Text("EXCHANGE|DEST")
	reach := event.Reach{Destination: destination, Server: d.Title, Subscriptions: reachedBy(call, d, destination)}
	call.Emit(reach)
	if hint := d.UnknownPrefix(reach.Destination); hint != "" {
		call.Note("%s", hint)
	}
	return nil
}

// reachedBy judges each active subscription that this shell has on the step's server.
func reachedBy(call *interp.Call, d dialect.Dialect, destination string) []event.ReachedBy {
	rows := []event.ReachedBy{}
	var subscribers []dialect.Subscriber
	for _, conn := range call.Hub.Conns() {
		for _, sub := range conn.Subs.List() {
			if conn.Target == call.Conn.Target && sub.Active {
				rows = append(rows, event.ReachedBy{ID: sub.ID, Destination: sub.Destination})
				subscribers = append(subscribers, dialect.Subscriber{Headers: sub.Headers(), OnSender: conn == call.Conn})
			}
		}
	}
	for i, verdict := range d.Reach(subscribers, destination) {
		rows[i].Reason = verdict.Unknown
		if verdict.Unknown == "" {
			rows[i].Matches = &verdict.Reaches
		}
	}
	return rows
}
