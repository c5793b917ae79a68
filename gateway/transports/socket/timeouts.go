package socket

import (
	"fmt"
	"time"
)

// How long a client waits for RabbitMQ.
const (
	// ConnectTimeout covers the dial, TLS and the login. It must exceed the 3 s that RabbitMQ
	// waits before it closes the connection after a wrong password.
	ConnectTimeout = 4500 * time.Millisecond
	ReplyTimeout   = 30 * time.Second
)

// NoAnswer tells of a time-out. A node waits for another that is frozen or cut off until Erlang gives that up, after about a minute.
var NoAnswer = fmt.Sprintf("did not answer within %v; in a cluster, it may be waiting for a node that is frozen or cut off", ReplyTimeout)
