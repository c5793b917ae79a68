package target

import (
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/amqpclient"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve starts a broker with every listener. Besides guest it has the user reader, who may declare nothing.
func serve(t *testing.T) *gateway.Server {
	engine := must(gateway.NewEngine(gateway.EngineOptions{}))
	reader := broker.User{Name: "reader", Tags: broker.Tags{broker.Monitoring}}.WithPassword("secret")
	accounts := broker.Accounts{Users: []broker.User{reader}, Permissions: []broker.Permission{{User: "reader", Vhost: "/"}}}
	must(0, engine.SetAccounts(t.Context(), accounts))
	const free = "127.0.0.1:0"
	server := must(gateway.Serve(engine, gateway.ServeOptions{AMQP: free, STOMP: free, WebSocket: free, HTTP: free}))
	t.Cleanup(func() { _ = errors.Join(server.Close(), engine.Close()) })
	return server
}

// tunnel returns a URL that leads to the same server through another port, and counts the connections to that.
func tunnel(t *testing.T, to string) (string, *atomic.Int32) {
	u := must(url.Parse(to))
	far := u.Host
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	var count atomic.Int32
	pipe := func(from, to net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			count.Add(1)
			onward := must(net.Dial("tcp", far))
			go pipe(near, onward)
			go pipe(onward, near)
		}
	}()
	u.Host = listener.Addr().String()
	return u.String(), &count
}

func targetAt(t *testing.T, brokerURL, api string) *Target {
	address := must(ParseAddress(brokerURL))
	address.API = api
	target := must(New(address, gateway.EngineOptions{}))
	t.Cleanup(func() { _ = target.Close() })
	return target
}

func TestAnAPIIsTrustedOnlyIfItIsTheBrokersOwn(t *testing.T) {
	ours, other := serve(t), serve(t) // Their clusters have the same name, as those of staging and production may.
	through := func(url string) string {
		tunnelled, _ := tunnel(t, url)
		return tunnelled
	}
	for name, brokerURL := range map[string]string{
		"AMQP":                   ours.AMQPURL(),
		"AMQP through a tunnel":  through(ours.AMQPURL()),
		"STOMP":                  ours.STOMPURL(),
		"STOMP through a tunnel": through(ours.STOMPURL()),
		"WebSocket":              ours.WebSocketURL(),
		"a reader, by a tunnel":  strings.Replace(through(ours.AMQPURL()), "//", "//reader:secret@", 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := targetAt(t, brokerURL, ours.HTTPURL()).Require(t.Context(), Admin, ""); err != nil {
				t.Errorf("its own API: %v", err)
			}
			err := targetAt(t, brokerURL, other.HTTPURL()).Require(t.Context(), Admin, "")
			if err == nil || !strings.Contains(err.Error(), "is of another broker") || errors.Is(err, ErrNeedsAPI) {
				t.Errorf("another broker's API: %v", err)
			}
		})
	}
}

func TestAnAdministratorNeedsNoVhostToUseTheAPI(t *testing.T) {
	server := serve(t)
	if err := targetAt(t, server.AMQPURL()+"/not-made-yet", server.HTTPURL()).Require(t.Context(), Admin, ""); err != nil {
		t.Error(err)
	}
}

func TestARefusedLoginProvesNothing(t *testing.T) {
	ours, other := serve(t), serve(t)
	api := strings.Replace(other.HTTPURL(), "//", "//guest:guest@", 1)
	for brokerURL, want := range map[string]string{
		strings.Replace(ours.AMQPURL(), "//", "//guest:wrong@", 1):  "cannot log in",
		strings.Replace(ours.STOMPURL(), "//", "//guest:wrong@", 1): "cannot log in",
		ours.AMQPURL() + "/not-made-yet":                            "is of another broker",
		ours.STOMPURL() + "/not-made-yet":                           "is of another broker",
	} {
		if err := targetAt(t, brokerURL, api).Require(t.Context(), Admin, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", brokerURL, err, want)
		}
	}
}

func TestAGuessGetsNoLoginThatTheBrokerRefused(t *testing.T) {
	server := serve(t)
	api, connections := tunnel(t, server.HTTPURL())
	moveDefaultPorts(t, server.AMQPURL(), api)
	err := targetAt(t, strings.Replace(server.AMQPURL(), "//", "//guest:wrong@", 1), "").Require(t.Context(), Admin, "")
	if err == nil || !strings.Contains(err.Error(), "cannot log in") || connections.Load() > 0 {
		t.Errorf("it made %d connections to the API, and gave %v", connections.Load(), err)
	}
}

func TestAnOpenConnectionSparesAWitness(t *testing.T) {
	server := serve(t)
	own := must(amqpclient.Broker{Address: must(url.Parse(server.AMQPURL())).Host}.Connect(t.Context(), broker.Login{User: "guest", Password: "guest"}, nil))
	defer own.Drop()
	var ends Ends
	ends.Client, ends.Server = own.(broker.Remote).Ends()
	brokerURL, witnesses := tunnel(t, server.AMQPURL())
	target := targetAt(t, brokerURL, server.HTTPURL())
	target.Opened(ends)
	if err := target.Require(t.Context(), Admin, ""); err != nil || witnesses.Load() > 0 {
		t.Errorf("it opened %d connections, and gave %v", witnesses.Load(), err)
	}
}

func TestWhereAnAPIIsLookedFor(t *testing.T) {
	for brokerURL, want := range map[string][]string{
		"amqp://mq":               {"http://mq:15672"},
		"amqp://[::1]:5672":       {"http://[::1]:15672"},
		"amqp://one,two:1,three":  {"http://one:15672", "http://three:15672"},
		"amqps://mq":              {"https://mq:15671"},
		"stomp://mq":              {"http://mq:15672"},
		"stomp+ssl://mq":          {"https://mq:15671"},
		"ws://mq:15674/ws":        {"http://mq:15672"},
		"wss://mq:15673/ws":       {"https://mq:15671"},
		"amqp://mq:5673":          nil,
		"amqps://mq:5672":         nil,
		"wss://app/stomp":         nil,
		"http://app:15674/sockjs": nil,
	} {
		address := must(ParseAddress(brokerURL))
		if got := address.likelyAPIs(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", brokerURL, got, want)
		}
		address.API = noAPI
		if got := address.likelyAPIs(); got != nil {
			t.Errorf("%s with --api none: got %q", brokerURL, got)
		}
	}
}

// moveDefaultPorts makes the ports of two URLs those of AMQP and of the API, for the length of a test.
func moveDefaultPorts(t *testing.T, amqpURL, apiURL string) {
	oldAMQP, oldAPI := defaultPorts["amqp"], apiPort
	t.Cleanup(func() { defaultPorts["amqp"], apiPort = oldAMQP, oldAPI })
	defaultPorts["amqp"] = must(url.Parse(amqpURL)).Port()
	apiPort = must(url.Parse(apiURL)).Port()
}

func TestTheAPIIsFoundOnlyOnceItIsNeeded(t *testing.T) {
	server := serve(t)
	api, connections := tunnel(t, server.HTTPURL())
	moveDefaultPorts(t, server.AMQPURL(), api)
	target := targetAt(t, server.AMQPURL(), "")
	if err := target.Require(t.Context(), AMQP|Topology, ""); err != nil || connections.Load() > 0 || !target.MustSearch() {
		t.Errorf("a step that needs no API made %d connections to it, and gave %v", connections.Load(), err)
	}
	if err := target.Require(t.Context(), Admin, ""); err != nil || target.MustSearch() {
		t.Errorf("it was not found: %v", err)
	}
}

func TestAnotherBrokersAPIIsNotFound(t *testing.T) {
	ours, other := serve(t), serve(t)
	moveDefaultPorts(t, ours.AMQPURL(), other.HTTPURL())
	err := targetAt(t, ours.AMQPURL(), "").Require(t.Context(), Admin, "")
	if !errors.Is(err, ErrNeedsAPI) || !strings.Contains(err.Error(), "is of another broker") {
		t.Error(err)
	}
}
