package gateway

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
	"stompsh/gateway/internal/engine"
)

// DefinitionsFile is all that a definitions file holds: vhosts, accounts and global parameters.
type DefinitionsFile = definitions.Contents

// ParseDefinitionsFile reads a whole file. A mistake in an entry is a *broker.MalformedEntry.
func ParseDefinitionsFile(text []byte) (*DefinitionsFile, error) {
	return definitions.ParseContents(text)
}

// Rehearsal describes a broker, so that an import into it can be tried out on a scratch engine.
type Rehearsal = engine.Rehearsal

// GlobalParameters returns the engine's runtime parameters that belong to no vhost.
func (e *Engine) GlobalParameters() []broker.Parameter { return e.core.GlobalParameters() }
