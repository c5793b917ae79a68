package topology

import (
	"context"
	"os"

	"stompsh/gateway"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/render"
)

func runExport(ctx context.Context, call *interp.Call) error {
	admin, err := call.Conn.Admin(ctx)
	if err != nil {
		return err
	}
	all, err := admin.Export(ctx, !call.Has("this-vhost"))
	if err != nil {
		return err
	}
	if api, err := call.Conn.Target.APIOf(ctx, ""); err == nil {
		if access, err := api.Access(ctx); err == nil && !access.Administrator {
			call.Note("user %s is not an administrator, "+
				"so this is built from the listings of the vhosts that they may enter", access.User)
		}
	}
	text, err := gateway.FormatDefinitions(all)
	if err != nil {
		return err
	}
	name := call.Text("FILE")
	if name == "-" {
		call.Emit(event.Document{Text: render.ShowableJSON(text)})
		return nil
	}
	if err := os.WriteFile(call.Path(name), text, 0o666); err != nil {
		return fail.AsUsage(err)
	}
	call.Emit(event.Change{Action: "exported", Kind: "file", Name: name, Reason: summarize(all)})
	return nil
}
