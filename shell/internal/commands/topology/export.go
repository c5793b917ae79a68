package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
)

func runExport(ctx context.Context, call *interp.Call) error {
	admin, err := call.Conn.Admin(ctx)
	if err != nil {
		return err
	}
	var all []*broker.Definitions
	err = requireWholeTopology(ctx, call)
	if err == nil {
		all, err = admin.Export(ctx, !call.Has("this-vhost"))
	}
	if errors.Is(err, apiclient.ErrUnauthorized) && !call.Has("this-vhost") {
		return fail.Explain(err, "to export only the current vhost, add --this-vhost")
	}
	if err != nil {
		return err
	}
	if api, err := call.Conn.Target.APIOf(ctx, ""); err == nil {
		if access, err := api.Access(ctx); err == nil && !access.Administrator {
			call.Note("user %s is not an administrator, "+
				"so this is built from the listings of the vhosts that they are shown", access.User)
		}
	}
	text, err := definitions.Format(all)
	if err != nil {
		return err
	}
	name := call.Text("FILE")
	if name == "-" {
		call.Emit(event.Document{Text: render.ShowableJSON(text)})
		return nil
	}
	if err := call.WriteFile(ctx, "FILE", text); err != nil {
		return err
	}
	call.Emit(event.Change{Action: "exported", Kind: "file", Name: name, Reason: tallyOf(all).String()})
	return nil
}

// requireWholeTopology fails if the broker would leave something out of an export. It does that in silence while a node is down.
func requireWholeTopology(ctx context.Context, call *interp.Call) error {
	t := call.Conn.Target
	if t.Engine != nil {
		return nil
	}
	vhosts := []broker.Vhost{{Name: call.Conn.Vhost()}}
	if !call.Has("this-vhost") {
		var err error
		if vhosts, err = inspect.DeclaredVhosts(ctx, t); err != nil {
			return err
		}
	}
	for _, named := range vhosts {
		v, err := inspect.Vhost{Name: named.Name, Target: t}.Load(ctx, snapshot.Topology|snapshot.Health)
		if err != nil {
			return fmt.Errorf("vhost %s cannot be exported: %w", named.Name, err)
		}
		if err := cmp.Or(v.RequireWhole(snapshot.Topology), inspect.RequireMajority(ctx, t, v.Broker)); err != nil {
			return fmt.Errorf("nothing was exported, since %w", err)
		}
	}
	return nil
}
