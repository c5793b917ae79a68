package event

import "stompsh/gateway/broker"

// User is a row in a listing of users.
type User struct {
	Name   string      `json:"name"`
	Tags   broker.Tags `json:"tags"`
	Vhosts []string    `json:"vhosts"`
}

// Permission is a row in a listing of permissions.
type Permission struct {
	broker.Permission
	// Topic names the exchange, if the expressions are for its routing keys.
	Topic string `json:"topic,omitempty"`
}

// Clearance says whether a user may publish a message.
type Clearance struct {
	User    string `json:"user"`
	Allowed bool   `json:"allowed"`
	// Refusal is the broker's, and Permission describes the one that causes it.
	Refusal    string `json:"refusal,omitempty"`
	Permission string `json:"permission,omitempty"`
}

func (User) Type() string       { return "user" }
func (Permission) Type() string { return "permission" }
func (Clearance) Type() string  { return "clearance" }
