package engine

import (
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqpwire"
)

// engineOf returns an engine with a stopped clock that follows a version of RabbitMQ, or "lavinmq".
func engineOf(t testing.TB, version string) (*Engine, broker.Conn) {
	e, conn := stoppedEngine(t)
	e.flavor = flavorOf(broker.Release{LavinMQ: version == "lavinmq", Version: version})
	return e, conn
}

// tableOf reads fields such as `a=1 b=text c=["x"]`.
func tableOf(fields string) (table broker.Table) {
	for field := range strings.FieldsSeq(fields) {
		name, text, _ := strings.Cut(field, "=")
		value, err := broker.ParseJSON([]byte(text))
		if err != nil {
			value = broker.String(text)
		}
		table = table.With(name, value)
	}
	return table
}

// setPolicy sets the one policy, or operator policy, of a test. It matches every queue.
func setPolicy(t testing.TB, e *Engine, definition string, operator bool) error {
	p := broker.Policy{Name: "p", Pattern: ".", ApplyTo: "queues", Operator: operator, Definition: tableOf(definition)}
	return e.View("/").SetPolicy(t.Context(), p)
}

var versions = []string{"3.13.7", "4.2.5", "4.2.9", "4.3.0", "4.3.1", "4.3.5", "lavinmq"}

// takenBy checks which versions take something. want has a y or an n for each of them.
func takenBy(t *testing.T, what, want string, try func(*Engine, broker.Conn) error) {
	t.Helper()
	for i, version := range versions {
		if err := try(engineOf(t, version)); (err == nil) != (want[i] == 'y') {
			t.Errorf("%s on %s: %v", what, version, err)
		}
	}
}

func TestEachReleaseTakesItsOwnPolicyKeys(t *testing.T) {
	for definition, want := range map[string]string{
		"ha-mode=all":                                     "ynnnnny",
		"ha-mode=exactly":                                 "nnnnnny",
		"delivery-limit=-1":                               "nyyyyyy",
		"queue-version=1":                                 "yyyyyyn",
		"queue-master-locator=min-masters":                "yyynnny",
		"delayed-retry-type=all delayed-retry-min=1":      "nnnnyyn",
		"delayed-retry-type=all":                          "nnnnnny",
		"delayed-retry-min=2 delayed-retry-max=1":         "nnnnnnn",
		"consumer-disconnected-timeout=1":                 "nnnyyyn",
		"federation-upstream-pattern=a":                   "yyyyyyy",
		"federation-upstream=a federation-upstream-set=b": "nnnnnny",
	} {
		takenBy(t, definition, want, func(e *Engine, _ broker.Conn) error { return setPolicy(t, e, definition, false) })
	}
	for definition, want := range map[string]string{"ha-mode=all": "ynnnnnn", "delivery-limit=1": "yyyyyyn", "expires=1": "yyyyyyy"} {
		takenBy(t, "operator "+definition, want, func(e *Engine, _ broker.Conn) error { return setPolicy(t, e, definition, true) })
	}
}

func TestEachReleaseTakesItsOwnArguments(t *testing.T) {
	for arguments, want := range map[string]string{
		"x-consumer-timeout=1":                          "yyyyyny",
		"x-queue-type=quorum x-consumer-timeout=1":      "yyyyyyy",
		"x-queue-type=quorum x-consumer-timeout=soon":   "yyyyynn",
		"x-delayed-retry-type=all":                      "yyynnny",
		"x-stream-filter-size-bytes=16":                 "yynynny",
		"x-queue-leader-locator=balanced":               "nyyyyyy",
		"x-queue-version=1":                             "yyynnny",
		"x-queue-type=quorum x-delivery-limit=-1":       "yyyyyyn",
		"x-queue-type=stream x-dead-letter-exchange=dl": "nnnnnnn",
	} {
		takenBy(t, arguments, want, func(_ *Engine, conn broker.Conn) error {
			_, err := conn.DeclareQueue(t.Context(), broker.Queue{Name: "q", Durable: true, Arguments: tableOf(arguments)})
			return err
		})
	}
}

func TestOnly435LimitsTheHashesOfATopicBinding(t *testing.T) {
	for binding, want := range map[string]string{
		"amq.topic #.a.#.b.#": "yyyyyny", "amq.topic #.a#.#": "yyyyyyy", "amq.direct #.#.#": "yyyyyyy",
	} {
		source, key, _ := strings.Cut(binding, " ")
		takenBy(t, binding, want, func(_ *Engine, conn broker.Conn) error {
			declare(t, conn, "q")
			return conn.Bind(t.Context(), broker.Binding{Source: source, Destination: "q", Key: key})
		})
	}
}

func TestWhichRightsAPassiveDeclareNeeds(t *testing.T) {
	for readable, want := range map[string]string{".*": "yyynyyy", "": "yynnnny"} {
		admit := func(e *Engine) *Conn {
			must(t, e.setAccounts(broker.Accounts{
				Users:       []broker.User{{Name: "u"}},
				Permissions: []broker.Permission{{User: "u", Vhost: "/", Read: readable}},
			}))
			c, err := e.Admit(Identity{Name: "u"}, Arrival{Vhost: "/"}, nil)
			must(t, err)
			return c
		}
		takenBy(t, "a queue with read="+readable, want, func(e *Engine, conn broker.Conn) error {
			declare(t, conn, "q")
			_, err := admit(e).CheckQueue(t.Context(), "q")
			return err
		})
		takenBy(t, "an exchange with read="+readable, want, func(e *Engine, _ broker.Conn) error {
			return admit(e).CheckExchange("amq.topic")
		})
	}
}

func TestAQuorumQueuePassesOverAMirroringPolicy(t *testing.T) {
	e, conn := engineOf(t, "3.13.7")
	must(t, setPolicy(t, e, "ha-mode=all max-length=1", false))
	declare(t, conn, "classic")
	declare(t, conn, "quorum", text("x-queue-type", "quorum"))
	for _, name := range []string{"classic", "classic", "quorum", "quorum"} {
		publish(t, conn, "", name)
	}
	wantReady(t, e, "classic", 1)
	wantReady(t, e, "quorum", 2)
}

func TestWhenAtLeastOnceIsInForce(t *testing.T) {
	const strategy = "x-queue-type=quorum x-dead-letter-strategy=at-least-once "
	for arguments, want := range map[string]bool{
		strategy + "x-dead-letter-exchange=x x-overflow=reject-publish":     true,
		strategy + "x-dead-letter-exchange=x x-overflow=reject-publish-dlx": false,
		strategy + "x-dead-letter-exchange=x":                               false,
		strategy + "x-overflow=reject-publish":                              false,
	} {
		for _, version := range versions {
			e, conn := engineOf(t, version)
			declare(t, conn, "q", tableOf(arguments)...)
			if got := e.vhosts["/"].queues["q"].AtLeastOnce; got != (want && version != "lavinmq") {
				t.Errorf("%s on %s: %v", arguments, version, got)
			}
		}
	}
}

func TestLavinMQCountsAMessageAsItIsEncoded(t *testing.T) {
	headers := tableOf(`a=1 b=x c=[true,null,1.5] d={"e":"f"}`).With("g", broker.Decimal{}).With("h", broker.Int16(1)).
		With("i", broker.Float32(1)).With("j", broker.Bytes("ab"))
	for _, properties := range []broker.Properties{
		{}, {ContentType: "a/b", AppID: "app", Headers: headers, Timestamp: 1, DeliveryMode: 2, HasPriority: true},
	} {
		m := &broker.Message{Exchange: "x", RoutingKey: "key", Properties: properties, Body: []byte("body")}
		stored := amqpwire.Buffer{}.LongLong(0).ShortString(m.Exchange).ShortString(m.RoutingKey).Properties(&properties).LongLong(0)
		limits := broker.Limits{CountsEnvelope: true}
		if got, want := limits.SizeOf(m), len(stored)+len(m.Body); got != want {
			t.Errorf("the size is %d, want %d", got, want)
		}
	}
}
