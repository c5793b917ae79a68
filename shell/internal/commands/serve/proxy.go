package serve

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"syscall"

	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link/outside"
	"stompsh/shell/internal/text/wording"
)

// Proxy returns the entry for proxy, which the command line has too.
func Proxy() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "proxy", Summary: "Stand between an application and its broker, and say what is wrong",
			Detail: "ADDR is host:port, or a port on loopback; 0 takes a free one. " +
				"Point the application at the address that is printed, which ${proxy.url} holds. " +
				"It forwards to BROKER, or else to the current broker, and changes nothing. " +
				"With the management API it also finds messages that reach no queue.",
			Params:   params.Params{params.Required("ADDR", params.Address), params.Optional("BROKER", params.Text)},
			Flags:    slices.Concat(watchFlags, tlsFlags),
			Examples: proxyExample,
		},
		StandsAlone: interp.Always, // It refuses the engine itself, and so must not suggest it.
		Traits:      interp.Follows | interp.HeadsFamily, Control: runProxy,
	}
}

var proxyExample = []string{"proxy 0 amqp://localhost"}

// Commands returns the package's entries for the prompt and for scripts, in the order of help.
func Commands() []*interp.Entry {
	example := func(steps ...string) []string { return slices.Concat(proxyExample, steps) }
	return []*interp.Entry{listenCommand(), {
		Spec: params.Spec{
			Name: "proxy cut", Summary: "Drop every connection that passes through a proxy",
			Detail:   "New ones are still taken. After it, expect frame looks only at frames that come later.",
			Examples: example("proxy cut"),
		},
		Run: runCut,
	}, {
		Spec: params.Spec{
			Name: "proxy stall", Summary: "Stop forwarding, and leave the connections open",
			Examples: example("proxy stall", "proxy resume"),
		},
		Run: onProxies("stalled", func(p outside.Proxy, _ *interp.Call) { p.Stall() }),
	}, {
		Spec: params.Spec{
			Name: "proxy delay", Summary: "Hold back all that passes, in each direction",
			Detail:   "Each piece that the proxy reads, of up to 32 KiB, waits this long.",
			Params:   params.Params{params.Required("D", params.Duration)},
			Examples: example("proxy delay 200ms"),
		},
		Run: onProxies("delayed", func(p outside.Proxy, call *interp.Call) { p.Delay(call.Duration("D", 0)) }),
	}, {
		Spec: params.Spec{
			Name: "proxy resume", Summary: "End a stall or a delay", Examples: example("proxy delay 1s", "proxy resume"),
		},
		Run: onProxies("resumed", func(p outside.Proxy, _ *interp.Call) { p.Resume() }),
	}}
}

func runProxy(ctx context.Context, call *interp.Call, s *interp.Session) error {
	if strings.Contains(call.Text("ADDR"), "://") {
		return fail.Usage("the address to listen at comes before the broker, as in: proxy 0 amqp://localhost")
	}
	t := call.Conn.Target
	if call.Has("BROKER") {
		var err error
		t, err = s.OtherTarget(ctx, call.Text("BROKER"), "")
		if err != nil {
			return err
		}
	}
	if !t.Can(target.Live) {
		return fail.Usage("proxy needs a live broker to forward to, so give its URL; " +
			"for the engine, listen and serve --trace show the same")
	}
	// This comes before any file is made.
	if err := t.RequireWrite("let others change it through a proxy"); err != nil {
		return err
	}
	config, err := servedTLS(call)
	if err != nil {
		return err
	}
	w, err := watchOf(ctx, call, s, t, nil)
	if err != nil {
		return err
	}
	p, err := s.Hub.Outside().Proxy(t, call.Text("ADDR"), config, w)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fail.Explain(err, "the proxy needs a port of its own, beside the broker's; 0 takes a free one")
	}
	if err != nil {
		return fail.AsUsage(err)
	}
	call.Emit(event.Listening{URL: p.URL})
	if address, ok := p.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
		call.Note("the broker takes every client for this machine, " +
			"so rules by address, such as guest's, no longer keep others out")
	}
	if !call.CommandLine {
		return nil
	}
	release := holdBallast()
	defer release()
	return call.WaitUntilStopped(ctx)
}

var errNoProxy = fail.Usage("there is no proxy; start one with: proxy ADDR")

// onProxies returns a handler that makes a change to every proxy, and reports it by its past participle.
func onProxies(done string, change func(outside.Proxy, *interp.Call)) interp.Handler {
	return func(_ context.Context, call *interp.Call) error {
		if len(call.Hub.Outside().Proxies()) == 0 {
			return errNoProxy
		}
		for _, p := range call.Hub.Outside().Proxies() {
			change(p, call)
			call.Emit(event.Change{Action: done, Kind: "proxy", Name: p.URL})
		}
		return nil
	}
}

func runCut(_ context.Context, call *interp.Call) error {
	if len(call.Hub.Outside().Proxies()) == 0 {
		return errNoProxy
	}
	watched := call.Hub.Outside().Monitor()
	watched.ForgetUpTo(watched.Summary().Frames)
	for _, p := range call.Hub.Outside().Proxies() {
		call.Emit(event.Change{Action: "cut", Kind: "proxy", Name: p.URL, Reason: wording.Count(p.Cut(), "connection")})
	}
	return nil
}
