package outside

import (
	"context"
	"path/filepath"
	"slices"

	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/match"
	"stompsh/shell/internal/monitor"
	"stompsh/shell/internal/outfile"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/transcribe"
)

// watchFlags say what is shown and saved of the clients.
var watchFlags = slices.Concat(command.Params{
	command.Flag("where", command.JQ, `print only the frames for which this jq expression holds, such as '.name == "SEND"'`),
	command.Toggle("quiet", "print only findings"),
	command.Toggle("heartbeats", "print heart-beats too"),
	interp.Written(command.Flag("script", command.File, "write what the clients do as a script, for run"), outfile.Script),
	interp.Written(command.Flag("record", command.File, "append their messages to this message file, for replay"), outfile.Recording),
}, interp.CodecFlags)

// watchOf returns how the clients of a broker are to be followed.
// hidden, if it is set, says when no frame is to be printed.
func watchOf(
	ctx context.Context, call *interp.Call, s *interp.Session, t *target.Target, hidden func() bool,
) (*monitor.Watch, error) {
	codec, err := call.Codec(ctx)
	if err != nil {
		return nil, err
	}
	w := &monitor.Watch{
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
func addFiles(ctx context.Context, call *interp.Call, s *interp.Session, w *monitor.Watch) error {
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
	s.Hub.OnClose(func() error {
		w.OnTick()
		return files.Close()
	})
	return nil
}
