package serve

import (
	"context"
	"path/filepath"
	"slices"

	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/traffic/clients"
	"stompsh/shell/internal/traffic/transcribe"
)

// watchFlags say what is shown and saved of the clients.
var watchFlags = slices.Concat(params.Params{
	params.Flag("where", params.JQ, `print only the frames for which this jq expression holds, such as '.name == "SEND"'`).About("frame"),
	params.Toggle("quiet", "print only findings"),
	params.Toggle("heartbeats", "print heart-beats too"),
	interp.Written(params.Flag("script", params.File, "write what the clients do as a script, for run"), outfile.Script),
	interp.Written(params.Flag("record", params.File, "append their messages to this message file, for replay"), outfile.Recording),
}, interp.CodecFlags)

// watchOf returns how the clients of a broker are to be followed.
// hidden, if it is set, says when no frame is to be printed.
func watchOf(
	ctx context.Context, call *interp.Call, s *interp.Session, t *target.Target, hidden func() bool,
) (*clients.Watch, error) {
	codec, err := call.Codec(ctx)
	if err != nil {
		return nil, err
	}
	w := &clients.Watch{
		Advisor:    advisor{s.Hub, t},
		Heartbeats: call.Has("heartbeats"),
		Keep:       s.Hub.KeepsMessages(),
		Codec:      codec,
	}
	w.Dialect, _ = dialect.Named(t.Dialect) // Without a name there is none, and any other has been checked.
	if !call.Has("quiet") {
		w.Shows = frameFilter(call, match.ParseWhere(call.Args, codec), hidden)
	}
	return w, addFiles(ctx, call, s, w)
}

// frameFilter returns the test of whether a frame is printed. If --where fails, it notes that and prints no more.
// An error would end the step, and with it the clients' connections.
func frameFilter(call *interp.Call, filter *match.Filter, hidden func() bool) func(event.Frame) bool {
	failed, told := false, false
	return func(f event.Frame) bool {
		if failed || hidden != nil && hidden() {
			return false
		}
		wanted, err := filter.WantsFrame(f)
		if err != nil {
			failed = true
			call.Note("no more frames are printed: %v", err)
		}
		if why := filter.WhyUnread(); why != nil && !told {
			told = true
			call.Note("--where could not read a %s frame, and prints none that it cannot read: %.200v", f.Name, why)
		}
		return wanted
	}
}

// addFiles opens the files of --script and --record, which are kept up to date until the session ends.
func addFiles(ctx context.Context, call *interp.Call, s *interp.Session, w *clients.Watch) error {
	if !call.Has("script") && !call.Has("record") {
		return nil
	}
	var script *outfile.File
	if call.Has("script") {
		var err error
		if script, err = call.ClaimFile(ctx, "script"); err != nil {
			return err
		}
	}
	recording := ""
	if call.Has("record") {
		recording = call.Path(call.Text("record"))
	}
	if script != nil && filepath.Clean(script.Path) == filepath.Clean(recording) {
		return fail.Usage("--script and --record need a file each")
	}
	files, err := transcribe.Create(script, recording, call.Secrets())
	if err != nil {
		return fail.AsUsage(err)
	}
	w.OnFrame = files.Add
	w.OnTick = func() {
		for _, remark := range files.Sync() {
			call.Note("%s", remark)
		}
	}
	s.Hub.Outside().OnClose(func() error {
		w.OnTick()
		return files.Close()
	})
	return nil
}
