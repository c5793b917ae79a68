package outside

import (
	"crypto/tls"

	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/traffic/clients"
)

// Proxy is a proxy that is open.
type Proxy struct {
	*wiretap.Proxy
	// URL is what clients connect to. It holds no password.
	URL string
}

// Proxy listens at an address, and forwards to a live broker until Close. config, if it is set, serves TLS to clients.
func (o *Ports) Proxy(t *target.Target, address string, config *tls.Config, w *clients.Watch) (Proxy, error) {
	if o.Refusal != nil {
		return Proxy{}, o.Refusal
	}
	protocol := t.WireProtocol()
	core, err := wiretap.NewProxy(wiretap.ProxyOptions{
		Listen:    address,
		Broker:    t.Host,
		ClientTLS: config,
		BrokerTLS: t.TLSConfig,
		Open:      func(peer string) wiretap.Tap { return o.monitor.Open(w, protocol, peer) },
	})
	if err != nil {
		return Proxy{}, err
	}
	p := Proxy{core, t.URLAt(core.Addr().String(), config != nil)}
	o.proxies = append(o.proxies, p)
	o.monitor.Add(w)
	o.opened()
	return p, nil
}

// Proxies returns the proxies, oldest first.
func (o *Ports) Proxies() []Proxy { return o.proxies }
