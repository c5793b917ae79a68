package look

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/board"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
)

// How often watch looks at the broker.
const (
	engineRefresh = 200 * time.Millisecond
	liveRefresh   = time.Second
	// restFactor spaces the looks further where they take long, so that a large topology does not keep a
	// processor busy.
	restFactor = 20
	// longestRest keeps one look that was held up from putting off the next for minutes.
	longestRest = 15 * time.Second
	// oldAfter is the age from which the screen gives the age of its figures.
	oldAfter = 3 * time.Second
)

func watchCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "watch", Summary: "Draw the graph live, on the whole screen",
			Detail: "It shows depths and rates and, on the engine, lights the way that the latest message took. " +
				"The arrow keys scroll, and q leaves. " + narrowing,
			Params: params.Params{params.Optional("NAME", params.Queue)},
			Flags: params.Params{
				params.Toggle("web", "serve the board for a browser instead, on loopback; NAME is then its port or address"),
			},
		},
		Unsuited: interp.Without(target.Topology), Traits: interp.NeedsConsole | interp.Unsaved, Control: runWatch,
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
	scene = secret.Without(call.Secrets(), scene)
	w := &watcher{call: call, screen: s.Terminal.FullScreen(), scene: scene, seen: time.Now(), interval: liveRefresh}
	defer s.Hub.Custodian().Curtain()()
	defer w.screen.Close()
	w.window.Colour = interp.StreamOf(s.Env.Stdout).Colour
	if call.Conn.Target.Can(target.Control) {
		w.interval = engineRefresh
	}
	if err := w.run(ctx); !errors.Is(err, errLeft) && !fail.Is[fail.Stopped](err) {
		return err
	}
	return nil
}

// errLeft says that the user has left the screen.
var errLeft = errors.New("the watch was left")

// watcher keeps a scene on the screen.
type watcher struct {
	call     *interp.Call
	screen   *console.FullScreen
	window   render.Window
	interval time.Duration
	// scene is the latest that could be built, and seen is when that was.
	scene event.Scene
	seen  time.Time
}

func (w *watcher) run(ctx context.Context) error {
	for rest := w.interval; ; {
		if err := w.rest(ctx, rest); err != nil {
			return err
		}
		began := time.Now()
		if err := w.look(ctx); err != nil {
			return err
		}
		rest = w.interval
		if w.scene.Failure == "" {
			rest = max(rest, min(restFactor*time.Since(began), longestRest))
		}
	}
}

// rest goes on receiving messages, which are printed when the screen is given back.
func (w *watcher) rest(ctx context.Context, length time.Duration) error {
	resting, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	w.draw()
	return w.showUntil(ctx, resting.Done(), w.call.Hub.Mailbox().Woken())
}

// look keeps the old scene if it cannot build a new one, so that an outage does not end the watch.
// The keys still work while a broker is slow to answer. Until the look has ended, nothing else uses the session.
func (w *watcher) look(ctx context.Context) error {
	looking, end := context.WithCancel(ctx)
	var fresh event.Scene
	var failure error
	var looker sync.WaitGroup
	looker.Go(func() {
		defer end()
		fresh, failure = buildScene(looking, w.call)
	})
	err := w.showUntil(ctx, looking.Done(), nil)
	end()
	looker.Wait()
	if failure != nil {
		w.scene.Failure = w.call.Secrets().Text(fail.Describe(failure).Text)
	} else {
		w.scene = secret.Without(w.call.Secrets(), fresh)
		w.seen = time.Now()
	}
	return err
}

// showUntil draws the scene and obeys the keys until done is closed. It receives messages whenever woken says that some wait.
func (w *watcher) showUntil(ctx context.Context, done, woken <-chan struct{}) error {
	ageing := time.NewTicker(time.Second)
	defer ageing.Stop()
	for {
		for gesture := w.screen.Gesture(); gesture != console.NoGesture; gesture = w.screen.Gesture() {
			if gesture == console.Quit {
				return errLeft
			}
			w.window.Top += gesture.Lines(w.window.Rows)
			w.draw()
		}
		select {
		case <-w.screen.Touched():
		case <-ageing.C:
			w.draw()
		case <-woken:
			if err := w.call.Hub.Pump(ctx); err != nil {
				return err
			}
		case <-done:
			return context.Cause(ctx)
		}
	}
}

func (w *watcher) draw() {
	if age := time.Since(w.seen); age >= oldAfter || w.scene.Failure != "" {
		w.scene.Age = age
	}
	w.window.Columns, w.window.Rows = w.screen.Size()
	var lines []string
	lines, w.window.Top = render.Watch(w.scene, w.window)
	w.screen.Show(lines)
}

func buildScene(ctx context.Context, call *interp.Call) (s event.Scene, _ error) {
	vhost, err := call.Conn.Inspect().WithoutRenewing().Load(ctx, graph.Parts|snapshot.Rates|snapshot.Connections)
	if err != nil {
		return s, err
	}
	s.Title = call.Conn.Target.Label + ", vhost " + vhost.Name
	s.Remark = vhost.Hides(snapshot.Consumers)
	if vhost.Partial {
		s.Remark = "without --api there are no rates, and only this shell's own queues"
	}
	if engine := call.Conn.Target.Engine; engine != nil {
		s.Latest = engine.View(vhost.Name).Latest()
	}
	s.Graph = graph.Narrow(graph.WithDefaultBindings(graph.Draw(vhost), s.Latest), call.Text("NAME"))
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
	b := board.New(call.Conn.Target, call.Secrets())
	b.ViewOnly = call.InLesson // A lesson must know of every change to its engine.
	url, stop, err := b.Listen(cmp.Or(call.Text("NAME"), "0"), call.Conn.Vhost())
	if err != nil {
		return err
	}
	b.Observe(s)
	s.Hub.Outside().OnClose(stop)
	call.Emit(event.Listening{URL: url})
	if !call.CommandLine {
		return nil
	}
	return call.WaitUntilStopped(ctx)
}
