package event

import "stompsh/gateway/broker"

// Coverage says which parts of the topology the tests' messages have passed through.
type Coverage struct {
	// Exact is false on a live broker, where a message may have passed through a part without being seen.
	Exact bool `json:"exact"`
	// Gaps say why parts of the topology may be missing, or why messages could not be followed.
	Gaps  []string       `json:"gaps,omitempty"`
	Parts []CoveragePart `json:"parts"`
}

// CoverageKind is a kind of CoveragePart.
type CoverageKind string

// The kinds, in the order in which they are listed.
const (
	CoverageOfBinding    CoverageKind = "binding"
	CoverageOfQueue      CoverageKind = "queue"
	CoverageOfDeadLetter CoverageKind = "dead_letter_route"
	CoverageOfAlternate  CoverageKind = "alternate_exchange"
)

// CoverageKinds lists them.
var CoverageKinds = []CoverageKind{CoverageOfBinding, CoverageOfQueue, CoverageOfDeadLetter, CoverageOfAlternate}

// CoveragePart is one thing that a message can pass through.
type CoveragePart struct {
	Kind  CoverageKind `json:"kind"`
	Vhost string       `json:"vhost"`
	// Name is that of the queue, or of the exchange that the binding or the alternate belongs to.
	Name    string          `json:"name"`
	Binding *broker.Binding `json:"binding,omitempty"`
	// To is the dead-letter exchange or the alternate. It is nil for the other kinds.
	To *string `json:"to,omitempty"`
	// Covered is nil where that is unknown.
	Covered *bool `json:"covered"`
	// Step is one that would cover the part. Hint says what it takes where no single step is known.
	Step string `json:"step,omitempty"`
	Hint string `json:"hint,omitempty"`
}

// IsCovered reports whether a message is known to have passed through.
func (p CoveragePart) IsCovered() bool { return p.Covered != nil && *p.Covered }

func (Coverage) Type() string { return "coverage" }
