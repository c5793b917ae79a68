package outside

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"stompsh/gateway/engine"
	"stompsh/gateway/server"
	"stompsh/shell/internal/connect/target"
)

// This file has what the programs that the shell runs are told: where the broker is, and which ports are free.

// BrokerURLs returns the ways to a broker's vhost. For an engine, the first call opens listeners on free ports.
func (o *Ports) BrokerURLs(t *target.Target, vhost string) (target.URLs, error) {
	if t.Engine == nil {
		return t.URLs(vhost), nil
	}
	if o.forPrograms[t] == nil {
		listening, err := o.listenForPrograms(t)
		if err != nil {
			return target.URLs{}, err
		}
		o.forPrograms[t] = listening
	}
	return URLsOf(o.forPrograms[t], programOptions, vhost), nil
}

// programOptions name guest as the server's own user, who then stays even if definitions bring other users.
var programOptions = server.Options{STOMP: "0", AMQP: "0", WebSocket: "0", HTTP: "0", User: engine.Guest, Password: engine.Guest}

func (o *Ports) listenForPrograms(t *target.Target) (*server.Server, error) {
	promised.Lock()
	defer promised.Unlock()
	for {
		listening, err := o.Listen(t, programOptions, nil)
		if err != nil {
			return nil, err
		}
		urls := []string{listening.AMQPURL(), listening.STOMPURL(), listening.WebSocketURL(), listening.HTTPURL()}
		if !slices.ContainsFunc(urls, hasPromisedPort) {
			return listening, nil
		}
		o.servers = o.servers[:len(o.servers)-1]
		if err := listening.Close(); err != nil {
			return nil, err
		}
	}
}

// URLsOf returns the ways to a server that was opened with these options.
func URLsOf(listening *server.Server, options server.Options, vhost string) target.URLs {
	login := url.UserPassword(engine.Guest, engine.Guest)
	if options.User != "" {
		login = url.UserPassword(options.User, options.Password)
	}
	urls := target.URLs{
		AMQP:      target.WithLogin(listening.AMQPURL(), login, vhost),
		STOMP:     target.WithLogin(listening.STOMPURL(), login, vhost),
		WebSocket: target.WithLogin(listening.WebSocketURL(), login, ""),
		API:       target.WithLogin(listening.HTTPURL(), login, ""),
	}
	urls.ShellBroker = cmp.Or(urls.AMQP, urls.STOMP, urls.WebSocket)
	// Without this, a shell would look for an API, and might find another broker's.
	urls.ShellAPI = cmp.Or(urls.API, "none")
	return urls
}

// promised holds the ports that FreePort has given to the sessions of this process. Such a port is free until its
// service listens there, so the system might otherwise give it to a file that runs beside it.
var promised struct {
	sync.Mutex
	ports map[string]bool
}

func hasPromisedPort(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && promised.ports[parsed.Port()]
}

// maxFreePorts limits the names of one session's ports.
const maxFreePorts = 100

// FreePort returns a loopback port that was free at the first call with this name.
func (o *Ports) FreePort(name string) (string, error) {
	if port, known := o.freePorts[name]; known {
		return port, nil
	}
	if len(o.freePorts) == maxFreePorts {
		return "", fmt.Errorf("there are more ports than the limit of %d", maxFreePorts)
	}
	promised.Lock()
	defer promised.Unlock()
	if promised.ports == nil {
		promised.ports = map[string]bool{}
	}
	for {
		probe, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return "", err
		}
		port := strconv.Itoa(probe.Addr().(*net.TCPAddr).Port)
		if err := probe.Close(); err != nil {
			return "", err
		}
		if !promised.ports[port] {
			promised.ports[port] = true
			o.freePorts[name] = port
			return port, nil
		}
	}
}

func (o *Ports) releaseFreePorts() {
	promised.Lock()
	defer promised.Unlock()
	for _, port := range o.freePorts {
		delete(promised.ports, port)
	}
}
