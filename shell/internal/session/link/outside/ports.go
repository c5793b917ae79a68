// Package outside holds the listeners and proxies by which other programs connect through the shell.
package outside

import (
	"context"
	"errors"

	"stompsh/gateway/server"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/link/mailbox"
	"stompsh/shell/internal/traffic/clients"
)

// Ports are a shell's listeners and proxies. They are for the shell's one goroutine.
type Ports struct {
	// Refusal, if it is set, is the answer to every attempt to open one.
	Refusal error

	mailbox *mailbox.Mailbox
	opened  func()
	monitor *clients.Monitor
	servers []*server.Server
	proxies []Proxy
	closers []func() error
	tracing bool
	// forPrograms holds the listeners that BrokerURLs has opened, and freePorts the answers of FreePort.
	forPrograms map[*target.Target]*server.Server
	freePorts   map[string]string
}

// New returns a shell's ports, of which none is open. opened is called after each opens.
func New(box *mailbox.Mailbox, out event.Output, opened func()) *Ports {
	return &Ports{
		mailbox: box, opened: opened, monitor: clients.New(box.Post, out),
		forPrograms: map[*target.Target]*server.Server{}, freePorts: map[string]string{},
	}
}

// Any reports whether a listener or a proxy is open.
func (o *Ports) Any() bool { return len(o.servers) > 0 || len(o.proxies) > 0 }

// Monitor returns what follows the clients of the proxies and listeners.
func (o *Ports) Monitor() *clients.Monitor { return o.monitor }

// OnClose adds work for when the proxies and listeners have closed.
func (o *Ports) OnClose(work func() error) { o.closers = append(o.closers, work) }

// Close ends the proxies and the listeners, and sums up what their clients did.
func (o *Ports) Close() error {
	o.releaseFreePorts()
	var err error
	for _, p := range o.proxies {
		err = errors.Join(err, p.Close())
	}
	ctx, cancel := grace.CleanupContext(context.Background())
	defer cancel()
	// The summary comes first, or it would count the listeners' own goodbyes as refusals.
	o.monitor.Close(ctx)
	for _, server := range o.servers {
		err = errors.Join(err, server.Close())
	}
	for _, work := range o.closers {
		err = errors.Join(err, work())
	}
	return err
}
