package shelltest

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// Broker is a live broker that a test shares with another client.
type Broker struct{ AMQP, STOMP, API string }

func StartBroker(t *testing.T) Broker {
	engine := OrFatal(gateway.NewEngine(gateway.EngineOptions{}))(t)
	t.Cleanup(func() { _ = engine.Close() })
	server := OrFatal(gateway.Serve(engine, gateway.ServeOptions{AMQP: "0", STOMP: "0", HTTP: "0"}))(t)
	t.Cleanup(func() { _ = server.Close() })
	return Broker{server.AMQPURL(), server.STOMPURL(), server.HTTPURL()}
}

func (b Broker) Host() string { return b.AMQP[strings.LastIndexAny(b.AMQP, "@/")+1:] }

// InNewVhost returns the flags for a new vhost, and a function that runs another client's steps there.
func (b Broker) InNewVhost(t *testing.T) (vhost string, flags []string, other func(string) Result) {
	vhost = "clean-" + strings.ToLower(rand.Text()[:8])
	admin := []string{"-b", b.AMQP, "--api", b.API}
	Run("vhost declare "+vhost, admin...).Want(t, 0)
	t.Cleanup(func() {
		for _, step := range []string{"vhost delete %s", "vhost delete %s-new", "user delete %s"} {
			Run(fmt.Sprintf(step, vhost), admin...)
		}
	})
	flags = []string{"--vhost", vhost, "--var", "v=" + vhost}
	return vhost, flags, func(steps string) Result { return Run(steps, slices.Concat(admin, flags)...) }
}

// ServeAsViewer serves an engine with the vhosts / and shop, and returns its API's URL for a user who may enter only /.
func ServeAsViewer(t *testing.T, tag string) (amqp, api string) {
	engine := OrFatal(gateway.NewEngine(gateway.EngineOptions{Vhosts: []string{"shop"}}))(t)
	t.Cleanup(func() { _ = engine.Close() })
	NoError(t, engine.SetAccounts(t.Context(), broker.Accounts{
		Users:       []broker.User{broker.User{Name: "viewer", Tags: broker.Tags{tag}}.WithPassword("pw")},
		Permissions: []broker.Permission{broker.FullPermission("viewer", "/")},
	}))
	server := OrFatal(gateway.Serve(engine, gateway.ServeOptions{AMQP: "127.0.0.1:0", HTTP: "127.0.0.1:0"}))(t)
	t.Cleanup(func() { _ = server.Close() })
	return WithLogin(server.AMQPURL(), "viewer:pw"), WithLogin(server.HTTPURL(), "viewer:pw")
}

func WithLogin(url, login string) string { return strings.Replace(url, "//", "//"+login+"@", 1) }

func HostOf(url string) string {
	return url[strings.LastIndexAny(strings.TrimSuffix(url, "/ws"), "@/")+1:]
}

// ServeAMQP starts an engine, and returns the URL of its listener.
func ServeAMQP(t *testing.T) string {
	engine := OrFatal(gateway.NewEngine(gateway.EngineOptions{}))(t)
	server := OrFatal(gateway.Serve(engine, gateway.ServeOptions{AMQP: "127.0.0.1:0"}))(t)
	t.Cleanup(func() {
		_ = server.Close()
		_ = engine.Close()
	})
	return server.AMQPURL()
}
