package gateway

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
	"stompsh/gateway/internal/engine"
)

// DefinitionsFile is all that a definitions file holds: vhosts, accounts and global parameters.
type DefinitionsFile = definitions.Contents

// MalformedFile holds all the mistakes in a file's entries, and the rest of the file.
type MalformedFile = definitions.MalformedFile

// ErrLeftOut is the engine's error for an import of which it has taken only a part.
var ErrLeftOut = definitions.ErrLeftOut

// ParseDefinitionsFile reads a whole file. If entries have mistakes, the error is a *MalformedFile.
func ParseDefinitionsFile(text []byte) (*DefinitionsFile, error) {
	return definitions.ParseContents(text)
}

// Rehearsal describes a broker, so that an import into it can be tried out on a scratch engine.
type Rehearsal = engine.Rehearsal

// GlobalParameters returns the engine's runtime parameters that belong to no vhost.
func (e *Engine) GlobalParameters() []broker.Parameter { return e.core.GlobalParameters() }

// SetGlobalParameter makes or replaces one of those.
func (e *Engine) SetGlobalParameter(p broker.Parameter) error { return e.core.SetGlobalParameters(p) }
