package gateway

import (
	"context"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/engine"
)

// EngineOptions configure an Engine. The zero value is a broker with the vhost "/", which keeps nothing on disk.
type EngineOptions struct {
	// Vhosts exist from the start, beside "/".
	Vhosts []string
	// DataDir is a folder in which durable topology and persistent messages are kept. Empty keeps nothing.
	DataDir string
	// MaxMemory limits the bytes that messages take. Zero means 1 GiB. At the limit, network clients
	// wait to publish, and publishes from within this process are refused.
	MaxMemory int
	// StopClock starts the clock at a fixed date, from which only Advance moves it.
	StopClock bool
	// LavinMQ follows LavinMQ 2.9 where it differs from RabbitMQ.
	LavinMQ bool
	// MaxBody limits a message's body. Zero means RabbitMQ's 16 MiB.
	MaxBody int
	// RabbitMQ43 follows RabbitMQ 4.3 where it differs from 4.2. LavinMQ wins over it.
	RabbitMQ43 bool
	// DelayedMessages adds the exchange type x-delayed-message, as RabbitMQ's plugin does.
	DelayedMessages bool
	// KeepTransient also keeps in DataDir the messages of durable queues that are not persistent.
	KeepTransient bool
}

// Engine is the embedded broker, which behaves as RabbitMQ 4.2. It is safe for concurrent use.
type Engine struct {
	core *engine.Engine
}

// NewEngine starts an engine. The caller must Close it. It fails only if DataDir is in use, is
// damaged or has a newer format, and it then leaves the folder unchanged.
func NewEngine(options EngineOptions) (*Engine, error) {
	core, err := engine.Open(engine.Options(options))
	if err != nil {
		return nil, err
	}
	return &Engine{core}, nil
}

// Connect implements broker.Broker. A login that names no user has every permission.
func (e *Engine) Connect(ctx context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	return e.core.Connect(ctx, login, watcher)
}

// Recovery says what could not be recovered from a damaged DataDir that still opened, or returns "".
func (e *Engine) Recovery() string { return e.core.Recovery() }

// Vhost is an administrator's view of one of the engine's vhosts.
type Vhost interface {
	broker.Admin
	broker.Operator
}

// Vhost returns the view of a vhost, which need not exist yet.
func (e *Engine) Vhost(name string) Vhost { return e.core.View(name) }

// Router returns the router of a vhost as it stands at each call.
func (e *Engine) Router(vhost string) Router { return e.core.View(vhost).Router() }

// Latest returns the route of a vhost's latest message, or nil if there has been none.
func (e *Engine) Latest(vhost string) *broker.Journey { return e.core.View(vhost).Latest() }

// Release returns the broker that the engine imitates.
func (e *Engine) Release() broker.Release { return e.core.Release() }

// Observe sets the function that is called for each broker.Event; nil removes it.
// The function must neither block nor call the engine.
func (e *Engine) Observe(observer func(broker.Event)) { e.core.Observe(observer) }

// OnWarning sets the function that is told when a limit makes the engine drop messages. It must neither block nor call the engine.
func (e *Engine) OnWarning(warn func(text string)) { e.core.OnWarning(warn) }

// Advance jumps the engine's clock to its next timer, but by no more than limit, and returns how far it went.
func (e *Engine) Advance(limit time.Duration) time.Duration { return e.core.Advance(limit) }

// RunClock lets a stopped clock run by itself from where it stands.
func (e *Engine) RunClock() { e.core.RunClock() }

// Restart does what stopping and starting a broker does: connections are lost, and only durable
// things and persistent messages remain.
func (e *Engine) Restart() { e.core.Restart() }

// QueueRemark describes the parts of a declaration that another broker would treat differently, or returns "".
func (e *Engine) QueueRemark(q broker.Queue) string { return e.core.QueueRemark(q) }

// ExchangeRemark is QueueRemark for an exchange.
func (e *Engine) ExchangeRemark(x broker.Exchange) string { return e.core.ExchangeRemark(x) }

// Close ends every connection, and writes pending changes to DataDir. It fails if they cannot be written.
func (e *Engine) Close() error { return e.core.Close() }

// Now returns the time on the engine's clock.
func (e *Engine) Now() time.Time { return e.core.Now() }

// Gatekeeper returns the interface for managing users and permissions. A new engine has one, guest, whose password is guest.
func (e *Engine) Gatekeeper() broker.Gatekeeper { return e.core }

// SetAlarm blocks publishers as a memory alarm does, or frees them.
func (e *Engine) SetAlarm(raised bool) { e.core.SetAlarm(raised) }

// Movements returns what has happened to a sample of a vhost's messages since the last call, and whether anything
// was left out. The first call starts the sampling, which stops by itself if no other follows.
func (e *Engine) Movements(vhost string) (movements []broker.Movement, partial bool) {
	return e.core.View(vhost).Movements()
}
