package event

import "encoding/json"

// This file has what is shown of messages that arrived earlier. No observer takes any of it for an arrival.

// Recalled is a list of messages, oldest first. Each is printed as it was on arrival.
type Recalled struct {
	Messages []Message
	// Screenful, unless it is zero, is how many of the latest are printed as text on a terminal.
	Screenful int
}

// Paged holds events that a person reads, and that may be too long for the window.
type Paged struct {
	Events []Event
	// Page is given their text, masked and escaped, if that would go to a terminal. Otherwise they are printed as usual.
	Page func(text string)
}

// JSONText is one value as JSON.
type JSONText string

// MarshalJSON writes the value itself. If masking a secret has left it invalid, it is written as a string.
func (t JSONText) MarshalJSON() ([]byte, error) {
	if json.Valid([]byte(t)) {
		return []byte(t), nil
	}
	return json.Marshal(string(t))
}

// Part is one output of an expression about message N.
type Part struct {
	N     int      `json:"n"`
	Value JSONText `json:"value"`
}

// Comparison lists what differs between two messages.
type Comparison struct {
	First int `json:"first"`
	// Second is zero for a copy that has not been sent.
	Second int           `json:"second,omitempty"`
	Fields []FieldChange `json:"fields"`
	// SameBytes is true if the bodies are equal, byte for byte.
	SameBytes bool `json:"same_bytes"`
	// Brief is true if the text may leave out all but the first fields, and cut long values.
	Brief bool `json:"-"`
}

// FieldChange is one difference between two messages.
type FieldChange struct {
	// Field is its path in an expression, such as .json.id.
	Field string `json:"field"`
	// Aspect says which part of the field is meant, such as "type" or "from line 3". It is empty for the whole.
	Aspect string `json:"aspect,omitempty"`
	// First and Second are its values. Each is empty if that message lacks the field.
	First  JSONText `json:"first,omitempty"`
	Second JSONText `json:"second,omitempty"`
}

func (Recalled) Type() string   { return "recalled" }
func (Paged) Type() string      { return "paged" }
func (Part) Type() string       { return "part" }
func (Comparison) Type() string { return "comparison" }
