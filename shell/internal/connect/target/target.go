// Package target describes a broker that the shell can connect to: its address, and what it is
// capable of. It is the one place that knows which kinds of broker there are.
package target

import (
	"context"
	"crypto/tls"
	"errors"
	"sync/atomic"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/transports/amqp10client"
	"stompsh/gateway/transports/amqpclient"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
)

// Target is a broker that connections go to.
type Target struct {
	Address
	// Engine is nil unless the broker is embedded.
	Engine *engine.Engine
	// Broker opens connections to it, unless it speaks only STOMP.
	Broker broker.Broker
	// amqp091 has the settings of a live broker, for either version of AMQP.
	amqp091 amqpclient.Broker
	// TLSConfig is nil for plain connections.
	TLSConfig *tls.Config
	// OpeningTime is how long the latest connection took to open.
	OpeningTime time.Duration

	// finder is nil if there is no management API to try.
	finder       *apiFinder
	capabilities Capability
	// server holds nil until a STOMP connection has opened.
	server *atomic.Pointer[dialect.Dialect]
}

// EngineError is an engine's failure to start, which is no mistake of usage.
type EngineError struct{ error }

// New starts an engine, or prepares to reach a live broker without connecting yet. The caller must Close it.
func New(a Address, options engine.Options) (*Target, error) {
	t := &Target{Address: a, server: new(atomic.Pointer[dialect.Dialect])}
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

func (t *Target) startEngine(options engine.Options) error {
	options.LavinMQ = t.Label == lavinMQ
	options.RabbitMQ43 = t.Label == rabbitMQ43
	if t.Login.Vhost != "" {
		options.Vhosts = []string{t.Login.Vhost}
	}
	started, err := engine.Open(options)
	if err != nil {
		return EngineError{err}
	}
	t.Engine, t.Broker = started, started
	t.capabilities = Control | AMQP | Topology | Admin
	if options.DataDir != "" {
		t.capabilities |= Lasting
	}
	return nil
}

func (t *Target) prepareLive() error {
	config, err := t.TLS.Config()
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
	t.amqp091 = amqpclient.Broker{
		Address:        t.Host,
		TLS:            t.TLSConfig,
		Login:          fallback,
		ByCertificate:  t.ByCertificate,
		Heartbeat:      t.Tuning.Heartbeat,
		ConnectTimeout: t.Tuning.ConnectTimeout,
		ChannelMax:     t.Tuning.ChannelMax,
		FrameMax:       t.Tuning.FrameMax,
	}
	t.Broker = t.BrokerOver(t.Version)
	t.capabilities = Live | Lasting
	if t.Protocol == OverAMQP {
		t.capabilities |= AMQP | Topology
	}
	t.finder, err = newAPIFinder(t, config)
	return err
}

// BrokerOver is Broker for one version of AMQP, whichever the user has chosen. The engine is the same for both.
func (t *Target) BrokerOver(version AMQPVersion) broker.Broker {
	switch {
	case t.Engine != nil:
		return t.Engine
	case version == AMQP10:
		return amqp10client.Broker(t.amqp091)
	}
	return t.amqp091
}

// ManagerOf returns what manages a vhost beyond AMQP. The error wraps ErrNeedsAPI if there is nothing that does.
// Nothing guards its writes: steps get theirs from a connection.
func (t *Target) ManagerOf(ctx context.Context, vhost string) (broker.Manager, error) {
	if t.Engine != nil {
		return t.Engine.View(vhost), nil
	}
	api, err := t.APIOf(ctx, vhost)
	if err != nil {
		return nil, err
	}
	return api, nil
}

// Gatekeeper is ManagerOf for users and permissions.
func (t *Target) Gatekeeper(ctx context.Context) (broker.Gatekeeper, error) {
	if t.Engine != nil {
		return t.Engine, nil
	}
	api, err := t.APIOf(ctx, "")
	if err != nil {
		return nil, err
	}
	return api, nil
}

// STOMPEndpoint returns how to reach a broker that speaks only STOMP.
func (t *Target) STOMPEndpoint() stompclient.Endpoint {
	forced, _ := dialect.Named(t.Dialect) // Without a name there is none, and any other has been checked.
	return stompclient.Endpoint{
		Address:        t.Host,
		Path:           t.Path,
		TLS:            t.TLSConfig,
		Login:          t.Login,
		ByCertificate:  t.ByCertificate,
		HTTPHeader:     t.HTTPHeaders.HTTP(),
		TrySockJS:      t.TrySockJS,
		ConnectHeaders: t.ConnectHeaders.STOMP(),
		Hider:          t.hiderOf,
		Dialect:        forced,
		NoReceipts:     t.NoReceipts,
	}
}

// Close stops the engine, or drops the API's idle connections.
func (t *Target) Close() error {
	if t.finder != nil {
		t.finder.close()
	}
	if t.Engine != nil {
		return t.Engine.Close()
	}
	return nil
}
