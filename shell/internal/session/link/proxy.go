package link

import (
	"context"
	"crypto/tls"
	"errors"

	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/traffic/clients"
)

// Proxy is one of the hub's proxies.
type Proxy struct {
	*wiretap.Proxy
	// URL is what clients connect to. It holds no password.
	URL string
}

// Monitor returns what follows the clients of the hub's proxies and listeners.
func (h *Hub) Monitor() *clients.Monitor { return h.monitor }

// Proxies returns the proxies, oldest first.
func (h *Hub) Proxies() []Proxy { return h.proxies }

// OnClose adds work for when the proxies and listeners have closed.
func (h *Hub) OnClose(work func() error) { h.closers = append(h.closers, work) }

// Proxy listens at an address, and forwards to a live broker until the hub closes. config, if it is set, serves TLS to clients.
func (h *Hub) Proxy(t *target.Target, address string, config *tls.Config, w *clients.Watch) (Proxy, error) {
	if h.options.EmbeddedOnly {
		return Proxy{}, errEmbeddedOnly
	}
	protocol := t.WireProtocol()
	core, err := wiretap.NewProxy(wiretap.ProxyOptions{
		Listen:    address,
		Broker:    t.Host,
		ClientTLS: config,
		BrokerTLS: t.TLSConfig,
		Open:      func(peer string) wiretap.Tap { return h.monitor.Open(w, protocol, peer) },
	})
	if err != nil {
		return Proxy{}, err
	}
	p := Proxy{core, t.URLAt(core.Addr().String(), config != nil)}
	h.proxies = append(h.proxies, p)
	h.monitor.Add(w)
	h.runClocks()
	return p, nil
}

// closeOutside ends the proxies and the listeners, and sums up what their clients did.
func (h *Hub) closeOutside() error {
	var err error
	for _, p := range h.proxies {
		err = errors.Join(err, p.Close())
	}
	ctx, cancel := grace.CleanupContext(context.Background())
	defer cancel()
	// The summary comes first, or it would count the listeners' own goodbyes as refusals.
	h.monitor.Close(ctx)
	for _, server := range h.servers {
		err = errors.Join(err, server.Close())
	}
	for _, work := range h.closers {
		err = errors.Join(err, work())
	}
	return err
}
