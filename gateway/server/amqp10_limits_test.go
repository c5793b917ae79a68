package server

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
)

func TestAMQP10Handshake(t *testing.T) {
	withRig(t, engine.Options{Vhosts: []string{"v"}}, Options{}, func(r rig) {
		c := r.dial()
		c.greet(amqp10.ProtocolHeader, amqp10.SASLHeader)
		c.expectEOF()

		c = r.dial()
		if code := c.logIn("guest", "wrong"); code != amqp10.WrongLogin {
			r.Errorf("a wrong password got the code %d", code)
		}
		c.expectEOF()

		c = r.dial()
		c.greet(amqp10.SASLHeader, amqp10.SASLHeader)
		next[*amqp10.SASLMechanisms](c)
		c.write([]byte("\x00\x01\x00\x00\x02\x01\x00\x00")) // 64 KiB is too much before the login.
		c.expectEOF()

		for text, open := range map[string]*amqp10.Open{
			"nowhere": {Hostname: "vhost:nowhere"}, "max-frame-size": {MaxFrameSize: amqp10.Some[uint32](20)}, "idle-time-out": {IdleTimeOut: 1},
		} {
			c = r.dial().open("guest", open)
			c.wantError(next[*amqp10.Close](c).Error, amqp10.NotAllowed, text)
		}

		next[*amqp10.Open](r.dial().open("guest", &amqp10.Open{Hostname: "vhost:v", Properties: amqp10.Map{}.With("connection_name", amqp10.String("shop"))}))
		if listed := brokertest.Must(r.engine.View("v").Connections(r.Context())); len(listed) != 1 || listed[0].Name != "shop" || listed[0].Protocol != "AMQP 1-0" {
			r.Errorf("the vhost lists %+v", listed)
		}
	})
}

// sendsToItself declares the queue own, and passes a message through it.
func (c *client10) sendsToItself() {
	c.Helper()
	c.attach(sender(0, "own"))
	c.publish(0, "mine")
	c.wantOutcome(0, 0, amqp10.Accepted)
	c.attach(receiver(1, "/queues/own"))
	c.send(credit(1, 1))
	next[*amqp10.Transfer](c)
	if !strings.HasSuffix(string(c.payload), "mine") {
		c.Errorf("got %q back", c.payload)
	}
}

func TestAMQP10OverTLS(t *testing.T) {
	t.Parallel()
	https := httptest.NewTLSServer(nil) // for its certificate
	defer https.Close()
	s := startServer(t, Options{TLS: &tls.Config{Certificates: https.TLS.Certificates}})
	dialer := tls.Dialer{Config: https.Client().Transport.(*http.Transport).TLSClientConfig}
	c := newClient10(t, brokertest.Must(dialer.DialContext(t.Context(), "tcp", brokertest.Host(s.AMQPURL()))))
	next[*amqp10.Open](c.open("guest", &amqp10.Open{}))
	c.begin(0, wide).sendsToItself()
	c.send(&amqp10.Close{})
	if failure := next[*amqp10.Close](c).Error; failure != nil {
		t.Errorf("a clean close got %v", failure)
	}
	c.expectEOF()
}

func TestAMQP10TimeOuts(t *testing.T) {
	withUsualRig(t, func(r rig) {
		c := r.dial()
		c.logIn("guest", "guest")
		c.greet(amqp10.ProtocolHeader, amqp10.ProtocolHeader)
		c.wantError(next[*amqp10.Close](c).Error, amqp10.ConnectionForced, "no login came within 10s")

		c = r.dial().open("guest", &amqp10.Open{IdleTimeOut: 10_000})
		next[*amqp10.Open](c)
		for range 30 {
			last := time.Now()
			if f, err := c.reader.Read(); err != nil || f.Performative != nil || time.Since(last) >= 10*time.Second {
				r.Fatalf("got %+v, %v after %v, want an empty frame in time", f, err, time.Since(last))
			}
			c.write([]byte(amqp10.EmptyFrame))
		}
		c.wantError(next[*amqp10.Close](c).Error, amqp10.ConnectionForced, "nothing came for 1m0s")
		c.expectEOF() // though it never answers
	})
}

func TestAMQP10ConsumerTimeout(t *testing.T) {
	for _, is43 := range []bool{false, true} {
		withRig(t, engine.Options{RabbitMQ43: is43}, Options{}, func(r rig) {
			brokertest.Must(r.own.DeleteQueue(r.Context(), "q", broker.Condition{}))
			r.declare("q", broker.Field{Name: "x-queue-type", Value: broker.String("quorum")}, broker.Field{Name: "x-consumer-timeout", Value: broker.Int(1000)})
			r.fill(1, "m")
			c := r.connect()
			c.attach(receiver(0, "/queues/q"))
			c.send(credit(0, 1))
			next[*amqp10.Transfer](c)
			time.Sleep(30 * time.Second)
			c.write([]byte(amqp10.EmptyFrame))
			if is43 {
				c.wantError(next[*amqp10.Detach](c).Error, amqp10.PreconditionFailed, "consumer timeout")
			} else {
				c.wantError(next[*amqp10.End](c).Error, amqp10.PreconditionFailed, "timed out")
			}
			r.holds(1, 0)
		})
	}
}

func TestAMQP10ClientsAreCountedAndCanBeClosed(t *testing.T) {
	withRig(t, engine.Options{}, Options{MaxConnections: 1}, func(r rig) {
		r.fill(1, "m")
		first := r.connect()
		first.attach(receiver(0, "/queues/q"))
		first.send(credit(0, 1))
		next[*amqp10.Transfer](first)
		second := r.dial().open("guest", &amqp10.Open{})
		second.wantError(next[*amqp10.Close](second).Error, amqp10.ResourceLimitExceeded, "limit of 1 connections")
		check(r.T, r.engine.View("/").CloseConnectionFor("127.0.0.1:5", "enough"))
		first.wantError(next[*amqp10.Close](first).Error, amqp10.ConnectionForced, "enough")
		r.holds(1, 0)
	})
}

func TestAMQP10LimitsOnSessionsLinksAndQueues(t *testing.T) {
	withUsualRig(t, func(r rig) {
		check(r.T, r.engine.View("/").SetLimit(broker.MaxQueues, 1))
		c := r.connect()
		c.attach(sender(0, "another"))
		c.wantError(next[*amqp10.Detach](c).Error, amqp10.ResourceLimitExceeded, "queue limit")
		c.send(sender(lastHandle+1, ""))
		c.wantError(next[*amqp10.End](c).Error, amqp10.FramingError, "handle-max")
		c.channel = lastChannel10 + 1
		c.send(&amqp10.Begin{})
		c.wantError(next[*amqp10.Close](c).Error, amqp10.FramingError, "channel-max")

		r.addUser()
		check(r.T, r.engine.SetUserLimit("u", broker.MaxChannels, 0))
		c = r.dial().open("u", &amqp10.Open{})
		next[*amqp10.Open](c)
		c.send(&amqp10.Begin{})
		c.wantError(next[*amqp10.Close](c).Error, amqp10.NotAllowed, "user limit of (0)")
	})
}

func TestAMQP10AStudentGetsTheirOwnVhost(t *testing.T) {
	class := Options{Enrol: func(string, string, bool) error { return nil }, UserOf: strings.ToLower}
	withRig(t, engine.Options{Vhosts: []string{"ada"}}, class, func(r rig) {
		check(r.T, r.engine.SetAccounts(r.Context(), broker.Accounts{
			Users:       []broker.User{broker.User{Name: "ada"}.WithPassword("ada")},
			Permissions: []broker.Permission{{User: "ada", Vhost: "ada", Configure: ".*", Write: ".*", Read: ".*"}},
		}))
		c := r.dial().open("ada", &amqp10.Open{Hostname: "localhost"})
		next[*amqp10.Open](c)
		c.begin(0, wide).sendsToItself()
		brokertest.Must(r.engine.View("ada").Queue(r.Context(), "own"))
		if listed := brokertest.Must(r.engine.View("ada").Connections(r.Context())); len(listed) != 1 {
			r.Errorf("the student's vhost lists %+v", listed)
		}
	})
}

func TestAMQP10MessageSizes(t *testing.T) {
	withRig(t, engine.Options{MaxBody: 200 << 10}, Options{}, func(r rig) {
		c := r.connect()
		c.attach(sender(0, "/queues/q"))
		c.publish(0, strings.Repeat("x", 150<<10), strings.Repeat("x", 201<<10))
		c.wantOutcome(0, 0, amqp10.Accepted)
		c.wantError(next[*amqp10.End](c).Error, amqp10.MessageSizeExceeded, "")

		small := receiver(0, "/queues/q")
		small.MaxMessageSize = 1000
		c.begin(1, wide).attach(small)
		c.send(credit(0, 1))
		c.wantError(next[*amqp10.End](c).Error, amqp10.MessageSizeExceeded, "")
		r.holds(1, 0)
	})
}

func TestAMQP10UnfinishedMessagesAreBoundedTogether(t *testing.T) {
	withRig(t, engine.Options{MaxMemory: 1 << 20, MaxBody: 1 << 20}, Options{}, func(r rig) {
		c := r.connect().begin(1, wide)
		piece := make([]byte, 2*frameMax)
		start := func(channel uint16, handle uint32) {
			c.channel = channel
			c.attach(sender(handle, ""))
			var w amqp10.Writer
			w.Transfer(channel, &amqp10.Transfer{Handle: handle, DeliveryID: amqp10.Some(handle)}, nil, piece, frameMax)
			c.write(w.Bytes)
		}
		for handle := range uint32(64) {
			start(0, handle)
			start(1, handle)
		}
		c.send(&amqp10.Transfer{Aborted: true}) // That frees room for one more.
		start(1, 64)
		start(1, 65)
		c.wantError(next[*amqp10.Close](c).Error, amqp10.ResourceLimitExceeded, "16 MiB")
	})
}

func TestAMQP10ASlowReaderStallsOnlyItself(t *testing.T) {
	withUsualRig(t, func(r rig) {
		const count = 100
		c := r.connect()
		c.attach(receiver(0, "/queues/q"))
		c.send(credit(0, wide))
		synctest.Wait()
		r.fill(count, strings.Repeat("x", 64<<10))
		synctest.Wait()
		if q := brokertest.Must(r.engine.View("/").Queue(r.Context(), "q")); q.Unacked.Exceeds(10) {
			r.Errorf("a client that reads nothing was given %s messages", q.Unacked)
		}
		for range count {
			next[*amqp10.Transfer](c)
		}
	})
}

func TestAMQP10AnswersThatGetNoWindowAreBounded(t *testing.T) {
	withRig(t, engine.Options{MaxMemory: 1 << 20, MaxBody: 1 << 10}, Options{}, func(r rig) {
		r.fill(1, strings.Repeat("x", 1000))
		c := r.dial().open("guest", &amqp10.Open{MaxFrameSize: amqp10.Some[uint32](512)})
		next[*amqp10.Open](c)
		c.begin(0, 1).attach(receiver(0, "/queues/q"))
		echo := credit(0, 1)
		echo.IncomingWindow, echo.Echo = 1, true
		var w amqp10.Writer
		for range 16 << 20 / messageOverhead {
			w.Frame(0, echo)
		}
		c.write(w.Bytes)
		c.write(w.Bytes[:len(w.Bytes)/256])
		next[*amqp10.Transfer](c)
		c.wantError(next[*amqp10.End](c).Error, amqp10.ResourceLimitExceeded, "window")
	})
}

func TestAMQP10ABlockedPublisherCanStillFreeMemory(t *testing.T) {
	withRig(t, engine.Options{MaxMemory: 10 << 10}, Options{}, func(r rig) {
		c := r.connect()
		c.attach(sender(0, "/queues/q"))
		c.attach(receiver(1, "/queues/q"))
		c.publish(0, strings.Repeat("x", 10<<10), "waits")
		c.wantOutcome(0, 0, amqp10.Accepted)
		if flow := next[*amqp10.Flow](c); flow.IncomingWindow != 0 {
			r.Fatalf("got %+v, want a closed window", flow)
		}
		r.holds(1, 0)
		if !slices.ContainsFunc(brokertest.Must(r.engine.View("/").Connections(r.Context())), func(c broker.ConnectionInfo) bool { return c.Blocked != "" }) {
			r.Error("no connection is listed as blocked")
		}
		c.send(credit(1, 1))
		next[*amqp10.Transfer](c)
		c.send(settle(0, 0, amqp10.Accepted))
		c.wantOutcome(1, 1, amqp10.Accepted)
		if flow := next[*amqp10.Flow](c); flow.IncomingWindow == 0 {
			r.Fatal("the window has stayed closed")
		}
	})
}

func TestAMQP10APublisherThatIgnoresItsWindowIsNotRead(t *testing.T) {
	withUsualRig(t, func(r rig) {
		const count = 20
		c := r.connect()
		c.attach(sender(0, "/queues/q"))
		r.engine.SetAlarm(true)
		var written atomic.Int32
		go func() {
			for range count {
				c.publish(0, strings.Repeat("x", 1<<20))
				written.Add(1)
			}
		}()
		synctest.Wait()
		if got := written.Load(); got > maxWaiting>>20 {
			r.Errorf("%d MiB were read during the alarm", got)
		}
		r.engine.SetAlarm(false)
		r.holds(count, 0)
	})
}

func TestAMQP10OneOutcomeCannotFillTheMemory(t *testing.T) {
	for limit, reason := range map[int]string{1 << 20: "twice the memory limit", 1 << 30: "16 MiB of annotations"} {
		withRig(t, engine.Options{MaxMemory: limit}, Options{}, func(r rig) {
			const count = 200
			brokertest.Must(r.own.DeleteQueue(r.Context(), "q", broker.Condition{}))
			r.declare("q", broker.Field{Name: "x-queue-type", Value: broker.String("quorum")})
			r.fill(count, "m")
			c := r.connect()
			c.attach(receiver(0, "/queues/q"))
			c.send(credit(0, count))
			for range count {
				next[*amqp10.Transfer](c)
			}
			modified := settle(0, count-1, amqp10.Modified)
			modified.State.Annotations = amqp10.Map{}.With("x-a", amqp10.List{make(amqp10.Binary, 100<<10)})
			c.send(modified)
			if failure := next[*amqp10.End](c).Error; !strings.Contains(failure.Description, reason) {
				r.Errorf("got %v, want %q", failure, reason)
			}
			r.holds(count, 0)
		})
	}
}
