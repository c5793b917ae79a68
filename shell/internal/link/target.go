package link

import (
	"crypto/tls"

	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// Target is a broker that connections go to.
type Target struct {
	Address
	// Engine is nil unless the broker is embedded.
	Engine *gateway.Engine

	broker  broker.Broker
	tls     *tls.Config
	api     *gateway.API
	ledgers map[string]*Ledger // by vhost
}

func newTarget(a Address, stopClock bool) (*Target, error) {
	t := &Target{Address: a, ledgers: map[string]*Ledger{}}
	if a.Protocol == Embedded {
		options := gateway.EngineOptions{StopClock: stopClock, LavinMQ: a.Label == lavinMQ}
		if a.Login.Vhost != "" {
			options.Vhosts = []string{a.Login.Vhost}
		}
		var err error
		t.Engine, err = gateway.NewEngine(options)
		t.broker = t.Engine
		return t, err
	}
	config, err := a.TLS.config()
	if err != nil {
		return nil, err
	}
	if a.Secure {
		t.tls = config
	}
	t.broker = gateway.Live(a.Host, a.Login, t.tls)
	if a.API != "" {
		base, login, err := a.apiEndpoint()
		if err != nil {
			return nil, err
		}
		t.api = gateway.NewAPI(base, login, config)
	}
	return t, nil
}

func (t *Target) ledger(vhost string) *Ledger {
	if t.ledgers[vhost] == nil {
		t.ledgers[vhost] = newLedger()
	}
	return t.ledgers[vhost]
}

func (t *Target) close() error {
	if t.api != nil {
		t.api.Close()
	}
	if t.Engine != nil {
		return t.Engine.Close()
	}
	return nil
}
