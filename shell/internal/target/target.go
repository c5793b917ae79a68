// Package target describes a broker that the shell can connect to: its address, and what it is
// capable of. It is the one place that knows which kinds of broker there are.
package target

import (
	"context"
	"crypto/tls"
	"errors"

	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// Target is a broker that connections go to.
type Target struct {
	Address
	// Engine is nil unless the broker is embedded.
	Engine *gateway.Engine
	// Broker opens connections to it, unless it speaks only STOMP.
	Broker broker.Broker
	// TLSConfig is nil for plain connections.
	TLSConfig *tls.Config

	api          *gateway.API
	capabilities Capability
}

// EngineError is an engine's failure to start, which is no mistake of usage.
type EngineError struct{ error }

// New starts an engine, or prepares to reach a live broker without connecting yet. The caller must Close it.
func New(a Address, options gateway.EngineOptions) (*Target, error) {
	t := &Target{Address: a}
	var err error
	switch {
	case a.Protocol == Embedded:
		err = t.startEngine(options)
	case options.DataDir != "":
		err = errors.New("--data is for the embedded engine; a live broker keeps its own")
	default:
		err = t.prepareLive()
	}
	if err != nil {
		return nil, err
	}
	if !a.ReadOnly {
		t.capabilities |= Write
	}
	return t, nil
}

func (t *Target) startEngine(options gateway.EngineOptions) error {
	options.LavinMQ = t.Label == lavinMQ
	options.RabbitMQ43 = t.Label == rabbitMQ43
	if t.Login.Vhost != "" {
		options.Vhosts = []string{t.Login.Vhost}
	}
	engine, err := gateway.NewEngine(options)
	if err != nil {
		return EngineError{err}
	}
	t.Engine, t.Broker = engine, engine
	t.capabilities = Control | AMQP | Topology | Admin
	if options.DataDir != "" {
		t.capabilities |= Lasting
	}
	return nil
}

func (t *Target) prepareLive() error {
	config, err := t.TLS.config()
	if err != nil {
		return err
	}
	if t.Secure {
		t.TLSConfig = config
	}
	fallback := t.Login
	if t.Tuning.CertificateOnly {
		fallback.User = ""
	}
	t.Broker = gateway.LiveBroker{
		Address:        t.Host,
		TLS:            t.TLSConfig,
		Login:          fallback,
		ByCertificate:  t.ByCertificate,
		Heartbeat:      t.Tuning.Heartbeat,
		ConnectTimeout: t.Tuning.ConnectTimeout,
		ChannelMax:     t.Tuning.ChannelMax,
		FrameMax:       t.Tuning.FrameMax,
	}
	t.capabilities = Live | Lasting
	if t.Protocol == OverAMQP {
		t.capabilities |= AMQP | Topology
	}
	if t.API == "" {
		return nil
	}
	base, login, err := t.apiEndpoint()
	if err != nil {
		return err
	}
	config = config.Clone()
	config.ServerName = "" // That was for the broker's URL, and the API may be on another host.
	t.api = gateway.NewAPI(base, login, config)
	t.capabilities |= Topology | Admin
	return nil
}

// APIFor returns the management API's client for a vhost, or nil if there is no API.
func (t *Target) APIFor(vhost string) *gateway.API {
	if t.api == nil {
		return nil
	}
	return t.api.In(vhost)
}

// AdminFor returns what manages a vhost beyond AMQP, which is the engine or the management API, or nil.
// Nothing guards its writes: steps get theirs from a connection.
func (t *Target) AdminFor(vhost string) broker.Admin {
	if t.Engine != nil {
		return t.Engine.Vhost(vhost)
	}
	if t.api != nil {
		return t.api.In(vhost)
	}
	return nil
}

// OperatorFor is AdminFor for what the person on call needs.
func (t *Target) OperatorFor(vhost string) broker.Operator {
	if t.Engine != nil {
		return t.Engine.Operator(vhost)
	}
	if t.api != nil {
		return t.api.In(vhost)
	}
	return nil
}

// Gatekeeper is AdminFor for users and permissions.
func (t *Target) Gatekeeper() broker.Gatekeeper {
	if t.Engine != nil {
		return t.Engine.Gatekeeper()
	}
	if t.api != nil {
		return t.api
	}
	return nil
}

// Release returns the software that the broker runs or imitates. Without the API that is not known, and is the zero Release.
func (t *Target) Release(ctx context.Context) (broker.Release, error) {
	if t.Engine != nil {
		return t.Engine.Release(), nil
	}
	if t.api != nil {
		return t.api.Release(ctx)
	}
	return broker.Release{}, nil
}

// Close stops the engine, or drops the API's idle connections.
func (t *Target) Close() error {
	if t.api != nil {
		t.api.Close()
	}
	if t.Engine != nil {
		return t.Engine.Close()
	}
	return nil
}
