package outside

import (
	"errors"
	"net"
	"strings"
	"testing"

	"stompsh/gateway"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/link/mailbox"
)

type discard struct{}

func (discard) Emit(event.Event) {}
func (discard) Flush() error     { return nil }

func newPorts(t *testing.T, opened func()) (*Ports, *target.Target) {
	engine, err := target.New(target.Address{Protocol: target.Embedded}, gateway.EngineOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return New(mailbox.New(discard{}), discard{}, opened), engine
}

func TestTheLatestListenerIsNamedAndAllCloseBeforeTheLastWork(t *testing.T) {
	opened := 0
	ports, engine := newPorts(t, func() { opened++ })
	var latest string
	for range 2 {
		server, err := ports.Listen(engine, gateway.ServeOptions{STOMP: "127.0.0.1:0"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		latest = server.STOMPURL()
	}
	if ports.ListenerURL("stomp") != latest || ports.ListenerURL("amqp") != "" || opened != 2 {
		t.Errorf("after %d openings, STOMP is at %q and AMQP at %q", opened, ports.ListenerURL("stomp"), ports.ListenerURL("amqp"))
	}
	ports.OnClose(func() error {
		_, err := net.Dial("tcp", strings.TrimPrefix(latest, "stomp://"))
		return err
	})
	if _, refused := errors.AsType[*net.OpError](ports.Close()); !refused {
		t.Error("the listener was still open during the last work")
	}
}

func TestARefusalKeepsEveryPortShut(t *testing.T) {
	ports, engine := newPorts(t, func() {})
	ports.Refusal = errors.New("no")
	_, listenErr := ports.Listen(engine, gateway.ServeOptions{STOMP: "127.0.0.1:0"}, nil)
	_, proxyErr := ports.Proxy(engine, "127.0.0.1:0", nil, nil)
	if !errors.Is(listenErr, ports.Refusal) || !errors.Is(proxyErr, ports.Refusal) || ports.Any() {
		t.Errorf("listen: %v; proxy: %v", listenErr, proxyErr)
	}
}
