package socket

import (
	"errors"
	"net"
	"strings"
	"sync"
)

// ListenAddress is where a listener is to open.
type ListenAddress struct {
	tcp *net.TCPAddr
	// alsoIPv6 adds ::1 to 127.0.0.1, since a client that dials localhost may try either, and some try only one.
	alsoIPv6 bool
}

// ParseListenAddress reads host:port. A port alone, or the host localhost, stands for both loopback addresses.
func ParseListenAddress(address string) (ListenAddress, error) {
	port := strings.TrimPrefix(strings.ToLower(address), "localhost:")
	isLocalhost := !strings.Contains(port, ":")
	if isLocalhost {
		address = "127.0.0.1:" + port
	}
	tcp, err := net.ResolveTCPAddr("tcp", address)
	return ListenAddress{tcp: tcp, alsoIPv6: isLocalhost}, err
}

// IsLoopback reports whether only this machine can reach the address.
func (a ListenAddress) IsLoopback() bool { return a.tcp.IP.IsLoopback() }

// Listen opens the address. For both loopback addresses it uses one port, which Addr gives with 127.0.0.1.
// It fails if another program has that port on either, since some clients would reach that program instead.
func (a ListenAddress) Listen() (net.Listener, error) {
	const maxTries = 20
	for try := 1; ; try++ {
		first, err := net.ListenTCP("tcp", a.tcp)
		if err != nil {
			return nil, err
		}
		if !a.alsoIPv6 {
			return first, nil
		}
		second, err := listenOnIPv6Loopback(first.Addr().(*net.TCPAddr).Port)
		if err == nil {
			return join(first, second), nil
		}
		if !hasIPv6Loopback() {
			return first, nil
		}
		_ = first.Close()
		if a.tcp.Port != 0 || try == maxTries {
			return nil, err
		}
	}
}

func listenOnIPv6Loopback(port int) (net.Listener, error) {
	return net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: port})
}

// hasIPv6Loopback tries it, because each system has other errors for the lack of it.
func hasIPv6Loopback() bool {
	l, err := listenOnIPv6Loopback(0)
	if err != nil {
		return false
	}
	_ = l.Close()
	return true
}

// Addresses returns all the addresses of a listener that Listen has opened.
func Addresses(l net.Listener) []net.Addr {
	if both, isJoined := l.(*joined); isJoined {
		return []net.Addr{both.first.Addr(), both.second.Addr()}
	}
	return []net.Addr{l.Addr()}
}

// joined is two listeners as one.
type joined struct {
	first, second net.Listener
	arrivals      chan arrival
	closed        chan struct{}
	closeOnce     sync.Once
	running       sync.WaitGroup
}

// arrival is the result of one Accept.
type arrival struct {
	conn net.Conn
	err  error
}

func join(first, second net.Listener) *joined {
	j := &joined{first: first, second: second, arrivals: make(chan arrival), closed: make(chan struct{})}
	j.running.Go(func() { j.forward(first) })
	j.running.Go(func() { j.forward(second) })
	return j
}

func (j *joined) forward(from net.Listener) {
	for {
		conn, err := from.Accept()
		select {
		case j.arrivals <- arrival{conn, err}:
		case <-j.closed:
			if err == nil {
				_ = conn.Close()
			}
			return
		}
	}
}

func (j *joined) Accept() (net.Conn, error) {
	select {
	case a := <-j.arrivals:
		return a.conn, a.err
	case <-j.closed:
		return nil, net.ErrClosed
	}
}

func (j *joined) Addr() net.Addr { return j.first.Addr() }

func (j *joined) Close() error {
	j.closeOnce.Do(func() { close(j.closed) })
	err := errors.Join(j.first.Close(), j.second.Close())
	j.running.Wait()
	return err
}
