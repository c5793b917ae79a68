package look

import (
	"cmp"
	"context"
	"time"

	"stompsh/shell/internal/board"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/console"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/topo"
)

// How often watch looks at the broker.
const (
	engineRefresh = 200 * time.Millisecond
	liveRefresh   = time.Second
	// restFactor spaces the looks further where they take long, so that a large topology does not keep a
	// processor busy.
	restFactor = 20
)

func watchCommand() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name: "watch", Summary: "Draw the graph live, on the whole screen",
			Detail: "It shows depths and rates and, on the engine, lights the way that the latest message took. " +
				"The arrow keys scroll, and q leaves. " + narrowing,
			Params: command.Params{command.Optional("NAME", command.Queue)},
			Flags: command.Params{
				command.Toggle("web", "serve the board for a browser instead, on loopback; NAME is then its port or address"),
			},
		},
		Traits: interp.NeedsConsole | interp.Unsaved, Control: runWatch,
	}
}

func runWatch(ctx context.Context, call *interp.Call, s *interp.Session) error {
	if call.Has("web") {
		return serveBoard(ctx, call, s)
	}
	if s.Terminal == nil {
		return fail.Usage("watch needs a terminal to itself: type it at the prompt, or run stompsh watch; " +
			"graph draws the picture once")
	}
	scene, err := buildScene(ctx, call)
	if err != nil {
		return err
	}
	screen := s.Terminal.FullScreen()
	defer screen.Close()
	interval := liveRefresh
	if call.Conn.Target.Can(target.Control) {
		interval = engineRefresh
	}
	refresh := time.NewTicker(interval)
	defer refresh.Stop()
	colour := interp.StreamOf(s.Env.Stdout).Colour
	top := 0
	for {
		columns, rows := screen.Size()
		var lines []string
		lines, top = render.Watch(scene, render.Window{Columns: columns, Rows: rows, Top: top, Colour: colour})
		screen.Show(lines)
		gesture, err := awaitGesture(ctx, call, screen, refresh.C)
		switch {
		case gesture == console.Quit || fail.Is[fail.Stopped](err):
			return nil
		case err != nil:
			return err
		case gesture != console.NoGesture:
			top += gesture.Lines(rows)
		default:
			began := time.Now()
			scene = refreshScene(ctx, call, scene)
			refresh.Reset(max(interval, restFactor*time.Since(began)))
		}
	}
}

// refreshScene keeps the old scene if it cannot build a new one, so that a short outage does not end the watch.
func refreshScene(ctx context.Context, call *interp.Call, old event.Scene) event.Scene {
	fresh, err := buildScene(ctx, call)
	if err != nil {
		old.Remark = "out of date: " + fail.Describe(err).Text
		return old
	}
	return fresh
}

// awaitGesture waits for a key or for the next refresh.
// Meanwhile it goes on receiving messages, which are printed when the screen is given back.
func awaitGesture(
	ctx context.Context, call *interp.Call, screen *console.FullScreen, refresh <-chan time.Time,
) (console.Gesture, error) {
	for {
		if gesture := screen.Gesture(); gesture != console.NoGesture {
			return gesture, nil
		}
		select {
		case <-screen.Touched():
		case <-refresh:
			return console.NoGesture, nil
		case <-ctx.Done():
			return console.NoGesture, context.Cause(ctx)
		case <-call.Hub.Woken():
			if err := call.Hub.Pump(ctx); err != nil {
				return console.NoGesture, err
			}
		}
	}
}

func buildScene(ctx context.Context, call *interp.Call) (s event.Scene, _ error) {
	vhost, err := call.Conn.Inspect().WithoutRenewing().Load(ctx, topo.Parts|snapshot.Rates|snapshot.Connections)
	if err != nil {
		return s, err
	}
	s.Title = call.Conn.Target.Label + ", vhost " + vhost.Name
	s.Remark = vhost.Hides(snapshot.Consumers)
	if vhost.Partial {
		s.Remark = "without --api there are no rates, and only this shell's own queues"
	}
	if engine := call.Conn.Target.Engine; engine != nil {
		s.Latest = engine.Latest(vhost.Name)
	}
	s.Graph = topo.Narrow(topo.WithDefaultBindings(topo.Draw(vhost), s.Latest), call.Text("NAME"))
	for _, c := range vhost.Connections {
		if !call.Conn.IsOwn(c) {
			s.Clients = append(s.Clients, snapshot.ClientName(cmp.Or(c.Name, c.Peer)))
		}
	}
	return s, nil
}

// serveBoard goes on in the background, except on the command line.
func serveBoard(ctx context.Context, call *interp.Call, s *interp.Session) error {
	if err := call.Conn.Target.Require(ctx, target.Admin, "watch --web"); err != nil {
		return err
	}
	b := board.New(call.Conn.Target)
	b.ViewOnly = call.NoDefaultWait // A lesson must know of every change to its engine.
	url, stop, err := b.Listen(cmp.Or(call.Text("NAME"), "0"), call.Conn.Vhost())
	if err != nil {
		return err
	}
	b.Observe(s)
	s.Hub.OnClose(stop)
	call.Emit(event.Listening{URL: url})
	if !call.CommandLine {
		return nil
	}
	return call.WaitUntilStopped(ctx)
}
