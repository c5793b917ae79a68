package topology

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

func closeCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "connection close", Summary: "Have the broker close another client's connection",
			Detail: "NAME is as connections shows it, or the client's host:port. Its unacknowledged messages are requeued. " +
				"On a live broker it needs the management API.",
			Params:   params.Params{params.Required("NAME", params.Text)},
			Examples: []string{"connection close worker-7", "expect error not_found"},
		},
		Needs: target.Admin, Writes: "close a connection",
		Harms: []guard.Harm{guard.Deletion}, Traits: interp.Changes, Run: runConnectionClose,
	}
}

func runConnectionClose(ctx context.Context, call *interp.Call) error {
	name := call.Text("NAME")
	vhost, err := call.Conn.Inspect().Load(ctx, snapshot.Connections)
	if err != nil {
		return err
	}
	var names, peers []string
	for _, c := range slices.DeleteFunc(vhost.Connections, call.Conn.IsOwn) {
		names = append(names, c.Name)
		if c.Name == name || c.Peer == name || snapshot.ClientName(c.Peer) == name {
			peers = append(peers, c.Peer)
		}
	}
	if len(peers) == 0 {
		return broker.Refuse(broker.NotFound, "no other client's connection in vhost '%s' is named '%s'%s",
			call.Conn.Vhost(), name, wording.DidYouMean(name, names))
	}
	if len(peers) > 1 {
		for i := range peers {
			peers[i] = snapshot.ClientName(peers[i])
		}
		return fail.Usage("%d connections are named %s; give the address of one: %s", len(peers), name, wording.Fold(peers, 8))
	}
	operator, err := call.Conn.Operator(ctx)
	if err != nil {
		return err
	}
	return call.Changed(operator.CloseConnection(ctx, peers[0]), event.Change{Action: "closed", Kind: "connection", Name: name})
}
