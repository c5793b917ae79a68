package socket

import (
	"errors"
	"net"
)

// ErrNotLoopback is ListenOnLoopback's error for any other address.
var ErrNotLoopback = errors.New("it is not a port, or an address on loopback")

// ListenOnLoopback opens a plain listener that only this machine can reach.
func ListenOnLoopback(address string) (net.Listener, error) {
	at, err := ParseListenAddress(address)
	if err != nil || !at.IsLoopback() {
		return nil, ErrNotLoopback
	}
	return at.Listen()
}
