// Package gateway starts stompsh's broker inside a Go program, such as a test.
//
// The names that docs/go.md shows keep working from release to release. The packages below this one serve the shell, and may change.
package gateway

import (
	"context"
	"fmt"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/definitions"
	"stompsh/gateway/server"
)

// Engine is the embedded broker, which behaves as RabbitMQ 4.2. It is safe for concurrent use.
type Engine = engine.Engine

// EngineOptions configure an Engine. The zero value is a broker with the vhost "/", which keeps nothing on disk.
type EngineOptions = engine.Options

// NewEngine starts an engine. The caller must Close it. It fails only if DataDir is in use, is
// damaged or has a newer format, and it then leaves the folder unchanged.
func NewEngine(options EngineOptions) (*Engine, error) { return engine.Open(options) }

// LoadDefinitions gives an engine the topology and the users of a RabbitMQ definitions file. A file of one
// vhost goes into "/". A malformed file changes nothing. If the engine cannot take an entry, the rest of
// the topology stays loaded, no user is, and the error names what was left out.
func LoadDefinitions(e *Engine, text []byte) error {
	file, err := definitions.ParseContents(text)
	if err != nil {
		return err
	}
	ctx := context.Background()
	remarks, err := e.View("/").Import(ctx, file.Vhosts)
	if err != nil && len(remarks) > 0 {
		return fmt.Errorf("%w: %s", err, strings.Join(remarks, "; "))
	}
	if err != nil {
		return err
	}
	return e.SetAccounts(ctx, file.Accounts)
}

// Server is a set of listeners, and their clients.
type Server = server.Server

// ServeOptions say where a Server listens, and whom it lets in.
type ServeOptions = server.Options

// Serve opens listeners in front of a broker, and returns once they take connections. An *Engine can
// have them all; any other broker has STOMP and WebSocket only. If one listener fails, none stays
// open. The caller must Close the server.
func Serve(b broker.Broker, options ServeOptions) (*Server, error) { return server.Listen(b, options) }
