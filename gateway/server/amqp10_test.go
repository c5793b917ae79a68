package server

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"testing/synctest"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

func TestAMQP10OutcomesComeInRanges(t *testing.T) {
	for _, is43 := range []bool{false, true} {
		withRig(t, engine.Options{RabbitMQ43: is43}, Options{}, func(r rig) {
			r.declare("short", broker.Field{Name: "x-max-length", Value: broker.Int(3)}, broker.Field{Name: "x-overflow", Value: broker.String("reject-publish")})
			c := r.connect()
			c.attach(sender(0, "/queues/short"))
			c.attach(sender(1, "/exchanges/amq.direct/nowhere"))
			c.publish(0, "a", "b", "c", "d", "e")
			c.wantOutcome(0, 2, amqp10.Accepted)
			why := c.wantOutcome(3, 4, amqp10.Rejected).Error
			if (why != nil) != is43 || is43 && why.Info.Get("queue") != amqp10.String("short") {
				r.Errorf("under 4.3 = %t, the rejection says %v", is43, why)
			}
			c.publish(1, "f", "g")
			c.wantOutcome(5, 6, amqp10.Released)
		})
	}
}

func TestAMQP10CreditDrainAndSettling(t *testing.T) {
	withUsualRig(t, func(r rig) {
		r.fill(5, "m")
		c := r.connect()
		c.attach(receiver(0, "/queues/q"))
		r.holds(5, 0)
		if listed := brokertest.Must(r.engine.View("/").Consumers(r.Context())); !listed[0].LacksCredit() {
			r.Errorf("got %+v, want a consumer without credit", listed)
		}
		c.send(credit(0, 2))
		c.send(credit(0, 2)) // Those on their way have used this up.
		r.holds(3, 2)
		drain := credit(0, 9)
		drain.Drain = true
		c.send(drain)
		for id := range uint32(5) {
			if got := next[*amqp10.Transfer](c).DeliveryID.Value; got != id {
				r.Fatalf("got the delivery %d, want %d", got, id)
			}
		}
		if flow := next[*amqp10.Flow](c); flow.DeliveryCount.Value != 9 || flow.LinkCredit.Value != 0 || !flow.Drain {
			r.Fatalf("the drain ended in %+v", flow)
		}
		c.send(settle(math.MaxUint32-1, 1, amqp10.Accepted)) // The range wraps around.
		r.holds(0, 3)
		c.send(settle(4, 1000, amqp10.Released))
		r.holds(1, 2)
		c.send(&amqp10.Detach{Closed: true})
		next[*amqp10.Detach](c)
		r.holds(3, 0)
	})
}

func TestAMQP10KeepsToTheClientsWindowAndFrameSize(t *testing.T) {
	withUsualRig(t, func(r rig) {
		body := bytes.Repeat([]byte("0123456789"), 100)
		r.fill(3, string(body))
		c := r.dial().open("guest", &amqp10.Open{MaxFrameSize: amqp10.Some[uint32](512)})
		c.reader.MaxSize = 512
		next[*amqp10.Open](c)
		c.begin(0, 0).attach(receiver(0, "/queues/q"))
		drain := credit(0, 5)
		drain.IncomingWindow, drain.Drain = 0, true
		c.send(drain)
		r.holds(3, 0)
		var got []byte
		for frames := range uint32(9) {
			c.hearsNothing()
			c.send(&amqp10.Flow{NextIncomingID: amqp10.Some(frames), IncomingWindow: 1})
			next[*amqp10.Transfer](c)
			got = append(got, c.payload...)
		}
		if flow := next[*amqp10.Flow](c); !flow.Drain || bytes.Count(got, body) != 3 {
			r.Errorf("got %q, and then %+v", got, flow)
		}
	})
}

func TestAMQP10Refusals(t *testing.T) {
	second := receiver(0, "/queues/q")
	second.ReceiverMode = amqp10.SettlesSecond
	dynamic := receiver(0, "")
	dynamic.Source.Dynamic = true
	for condition, links := range map[amqp10.Symbol][]*amqp10.Attach{
		amqp10.NotFound:       {sender(0, "/queues/no"), receiver(0, "/queues/no"), sender(0, "/exchanges/no"), receiver(0, "/exchange/no/k")},
		amqp10.InvalidField:   {sender(0, "/exchanges/"), sender(0, "/queues/%z"), receiver(0, "/exchanges/amq.topic/k"), receiver(0, ""), sender(0, "/management")},
		amqp10.NotImplemented: {second, dynamic, {Target: &amqp10.Target{IsCoordinator: true}}},
	} {
		withUsualRig(t, func(r rig) {
			c := r.connect()
			for _, link := range links {
				if answer := c.attach(link); answer.Source != nil || answer.Target != nil {
					r.Errorf("the refusal has a terminus: %+v", answer)
				}
				c.wantError(next[*amqp10.Detach](c).Error, condition, "")
				c.send(&amqp10.Detach{Closed: true})
			}
			c.send(credit(0, 1))
			c.wantError(next[*amqp10.End](c).Error, amqp10.UnattachedHandle, "")
			c.send(&amqp10.End{})
			c.begin(0, wide)
		})
	}
}

func TestAMQP10ABadMessageEndsItsLinkAfterTheGoodOnes(t *testing.T) {
	withUsualRig(t, func(r rig) {
		c := r.connect()
		c.attach(sender(0, "/queues/q"))
		good := amqp10.AppendData(nil, nil)
		bad := amqp10.Message{Annotations: amqp10.Map{}.With("x-cc", amqp10.Int(1)), Bare: good}
		var w amqp10.Writer
		for id, payload := range [][]byte{good, bad.Append(nil), good} {
			appendTransfers(&w, 0, 0, uint32(id), payload)
		}
		c.write(w.Bytes)
		c.wantOutcome(0, 0, amqp10.Accepted)
		c.wantOutcome(1, 1, amqp10.Released)
		c.wantError(next[*amqp10.Detach](c).Error, amqp10.InvalidField, "x-cc")
		r.holds(1, 0)
	})
}

func TestAMQP10UnderOtherRules(t *testing.T) {
	withRig(t, engine.Options{RabbitMQ43: true}, Options{}, func(r rig) {
		c := r.connect()
		c.attach(sender(0, "/amq/queue/q"))
		c.wantError(next[*amqp10.Detach](c).Error, amqp10.InvalidField, "version 1")
	})
	withRig(t, engine.Options{LavinMQ: true}, Options{}, func(r rig) {
		r.dial().greet(amqp10.SASLHeader, "AMQP\x00\x00\x09\x01")
	})
}

func TestAMQP10DynamicQueuesAndDirectReplies(t *testing.T) {
	withUsualRig(t, func(r rig) {
		c := r.connect()
		for _, capability := range []amqp10.Symbol{temporaryQueue, volatileQueue} {
			link := receiver(0, "")
			link.SenderMode = amqp10.SendsSettled
			link.Source.Terminus = amqp10.Terminus{Dynamic: true, ExpiryPolicy: "link-detach", Capabilities: []amqp10.Symbol{capability}}
			address := c.attach(link).Source.Address
			responder := r.connect()
			responder.attach(sender(0, address))
			responder.publish(0, "early")
			next[*amqp10.Disposition](responder)
			c.send(credit(0, 1))
			synctest.Wait()
			responder.publish(0, "late")
			next[*amqp10.Transfer](c)
			if want := map[amqp10.Symbol]string{temporaryQueue: "early", volatileQueue: "late"}[capability]; !bytes.HasSuffix(c.payload, []byte(want)) {
				r.Errorf("%s: got %q, want %s", capability, c.payload, want)
			}
			c.send(&amqp10.Detach{Closed: true})
			next[*amqp10.Detach](c)
			c.attach(sender(1, address))
			c.wantError(next[*amqp10.Detach](c).Error, amqp10.NotFound, "")
		}
	})
}

func TestAMQP10PermissionsEndTheSession(t *testing.T) {
	withUsualRig(t, func(r rig) {
		r.addUser()
		topics := []broker.TopicPermission{{User: "u", Vhost: "/", Exchange: "amq.topic", Write: "^mine$"}}
		check(r.T, r.engine.SetAccounts(r.Context(), broker.Accounts{TopicPermissions: topics}))
		c := r.dial().open("u", &amqp10.Open{})
		next[*amqp10.Open](c)
		c.begin(0, wide).send(receiver(0, "/queues/q"))
		c.wantError(next[*amqp10.End](c).Error, amqp10.UnauthorizedAccess, "read access to queue 'q'")

		c.begin(1, wide).attach(sender(0, "/exchanges/amq.topic/mine"))
		m := amqp10.Message{Annotations: amqp10.Map{}.With("x-cc", amqp10.List{amqp10.String("theirs")}), Bare: amqp10.AppendData(nil, nil)}
		var w amqp10.Writer
		appendTransfers(&w, 1, 0, 0, m.Append(nil))
		c.write(w.Bytes)
		c.wantError(next[*amqp10.End](c).Error, amqp10.UnauthorizedAccess, "topic 'theirs'")
	})
}

// addUser adds u, who may read nothing.
func (r rig) addUser() {
	check(r.T, r.engine.SetAccounts(r.Context(), broker.Accounts{
		Users:       []broker.User{broker.User{Name: "u"}.WithPassword("u")},
		Permissions: []broker.Permission{{User: "u", Vhost: "/", Configure: ".*", Write: ".*"}},
	}))
}

func TestTheCachedHeadIsTheConvertedOne(t *testing.T) {
	var cache headCache
	d := broker.Delivery{Message: brokertest.Must(convert.From10(amqp10.Message{Bare: amqp10.AppendData(nil, nil)}))}
	for i, change := range []func(){
		func() {},
		func() { d.Exchange = "x" },
		func() { d.RoutingKey = "k" },
		func() { d.Expiration = "5" },
		func() { d.DeliveryMode = broker.Persistent },
		func() { d.HasPriority = true },
		func() { d.Priority = 3 },
		func() { d.Redelivered = true },
		func() { d.Past = &broker.Past{Failures: 2} },
		func() { d.Original.Annotations = convert.EncodeAnnotations(amqp10.Map{}.With("x-a", amqp10.Int(1))) },
		func() { d.Original = nil },
	} {
		change()
		want := convert.Delivered(d)
		head, bare := cache.split(d)
		if got := slices.Concat(head, bare); !bytes.Equal(got, want.Append(nil)) {
			t.Errorf("after change %d got %q, want %q", i, got, want.Append(nil))
		}
	}
}

// FuzzAMQP10Session feeds frames to an open session. Whatever they are, the answers must be frames, and nothing may be left held.
func FuzzAMQP10Session(f *testing.F) {
	paired := func(link *amqp10.Attach) *amqp10.Attach {
		link.SenderMode, link.Properties = amqp10.SendsSettled, amqp10.Map{}.With("paired", amqp10.Bool(true))
		return link
	}
	dynamic := receiver(2, "")
	dynamic.Source.Terminus = amqp10.Terminus{Dynamic: true, Capabilities: []amqp10.Symbol{temporaryQueue}}
	modified := settle(1, 2, amqp10.Modified)
	modified.State.Annotations = amqp10.Map{}.With("x-a", amqp10.Int(1))
	drain := credit(1, 9)
	drain.Drain, drain.Echo, drain.IncomingWindow = true, true, 2
	request := &amqp10.Properties{MessageID: amqp10.String("1"), To: "/queues/q", Subject: "DELETE", ReplyTo: "$me"}
	message := (&amqp10.Sections{Properties: request, Body: amqp10.AppendSection(nil, amqp10.DescribesValue, nil)}).Append(nil)
	for _, links := range [][]amqp10.Performative{
		{sender(0, "/queues/q"), receiver(1, "/queues/q"), drain, dynamic},
		{sender(0, ""), receiver(1, "/topic/k"), credit(1, 1)},
		{sender(0, "/exchange/amq.topic"), receiver(1, "/queues/quorum"), credit(1, 5)},
		{receiver(2, "q"), credit(2, 1), paired(sender(0, "/management")), paired(receiver(1, "/management")), credit(1, 5)},
	} {
		var w amqp10.Writer
		for _, p := range links {
			w.Frame(0, p)
		}
		w.Transfer(0, &amqp10.Transfer{DeliveryID: amqp10.Some[uint32](0), Settled: true}, nil, message, frameMax)
		appendTransfers(&w, 0, 0, 1, message)
		w.Transfer(0, &amqp10.Transfer{DeliveryID: amqp10.Some[uint32](2)}, nil, message, 32)
		for _, p := range []amqp10.Performative{settle(0, 0, amqp10.Rejected), modified, &amqp10.Detach{Handle: 1}, &amqp10.End{}, &amqp10.Begin{}, &amqp10.Close{}} {
			w.Frame(0, p)
			f.Add(slices.Clone(w.Bytes))
		}
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		withUsualRig(t, func(r rig) {
			r.declare("quorum", broker.Field{Name: "x-queue-type", Value: broker.String("quorum")})
			r.fill(3, "m")
			for range 3 {
				check(r.T, r.own.Send(&broker.Message{RoutingKey: "quorum"}).Err)
			}
			c := r.connect()
			go func() {
				_, _ = c.conn.Write(wire) // The server may have closed the pipe.
				synctest.Wait()
				_ = c.conn.Close()
			}()
			var err error
			for err == nil {
				_, err = c.reader.Read()
			}
			if !errors.Is(err, io.ErrClosedPipe) && !errors.Is(err, io.EOF) {
				r.Fatalf("the server's output: %v", err)
			}
			check(r.T, r.server.Close())
			for _, q := range brokertest.Must(r.engine.View("/").Queues(r.Context())) {
				if q.Exclusive || !q.Unacked.Is(0) || !q.Consumers.Is(0) {
					r.Errorf("the client has left %+v", q)
				}
			}
		})
	})
}
