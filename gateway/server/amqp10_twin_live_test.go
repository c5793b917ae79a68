//go:build live

package server

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
)

// twin is one of two brokers that are compared, with a vhost and a user of the test's own.
// The user has the vhost's name, and no right on the queue q2 or the exchange x2.
type twin struct{ host, vhost string }

// newTwins returns the engine and RabbitMQ. The caller defers remove, which needs the test's context.
func newTwins(t *testing.T) (twins [2]twin, remove func()) {
	s := startServer(t, Options{HTTP: "0"})
	name := "twin-" + rand.Text()
	for i, b := range [][2]string{{s.HTTPURL(), s.AMQPURL()}, {brokertest.Live(t, "API"), brokertest.Live(t, "AMQP")}} {
		call := func(lines string) { brokertest.MustCallAPI(t, b[0], strings.ReplaceAll(lines, "NAME", name)) }
		call(`guest PUT vhosts/NAME {}
guest PUT permissions/NAME/guest {"configure":".*","write":".*","read":".*"}
guest PUT users/NAME {"password":"NAME","tags":""}
guest PUT permissions/NAME/NAME {"configure":"^([^qx]|.[^2])","write":"^([^qx]|.[^2])","read":"^([^qx]|.[^2])"}`)
		remove = func() { call("guest DELETE vhosts/NAME\nguest DELETE users/NAME") } // Only RabbitMQ, the last, outlives the test.
		twins[i] = twin{brokertest.Host(b[1]), name}
	}
	return twins, remove
}

// probe is a client of AMQP 1.0 with one session. It reads frames only while it waits for something, and keeps a log for each link.
type probe struct {
	t      *testing.T
	conn   net.Conn
	frames chan amqp10.Frame
	// links are by the probe's handles, and theirs by the broker's.
	links                      []*probeLink
	theirs                     map[uint32]*probeLink
	nextIncoming, nextOutgoing uint32
	// outcomes are by the id of what the probe has sent.
	outcomes map[uint32]amqp10.State
	// ended is why the session or the connection has ended.
	ended             string
	requests, answers *probeLink
}

type probeLink struct {
	asked, answer *amqp10.Attach
	isDetached    bool
	// isLeaving is true once the probe has sent its detach.
	isLeaving, hasCredit, isDraining bool
	deliveryCount                    uint32
	messages                         []amqp10.Message
	unsettled                        []uint32
	log                              []string
}

const wideWindow = 1 << 20

func (b twin) dial(t *testing.T, user string) *probe {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", b.host)
	check(t, err)
	p := &probe{
		t: t, conn: conn, frames: make(chan amqp10.Frame, 1000),
		theirs: map[uint32]*probeLink{}, outcomes: map[uint32]amqp10.State{},
	}
	in := &amqp10.Reader{In: bufio.NewReader(conn), Cutter: amqp10.Cutter{MaxSize: 1 << 20}}
	exchangeHeaders := func(header string) {
		brokertest.Must(io.WriteString(conn, header))
		brokertest.Must(in.In.Discard(len(header)))
	}
	exchangeHeaders(amqp10.SASLHeader)
	brokertest.Must(in.Read())
	p.send(&amqp10.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00" + user + "\x00" + user)})
	brokertest.Must(in.Read())
	exchangeHeaders(amqp10.ProtocolHeader)
	var reading sync.WaitGroup
	reading.Go(func() { p.readFrames(in) })
	t.Cleanup(func() {
		_ = conn.Close()
		for range p.frames {
		}
		reading.Wait()
	})
	p.send(&amqp10.Open{ContainerID: rand.Text(), Hostname: "vhost:" + b.vhost})
	p.send(&amqp10.Begin{IncomingWindow: wideWindow, OutgoingWindow: wideWindow})
	p.attachManagement()
	return p
}

// readFrames gives each frame a reader of its own, since a reader reuses a frame's memory.
func (p *probe) readFrames(in *amqp10.Reader) {
	defer close(p.frames)
	for {
		f, err := (&amqp10.Reader{In: in.In, Cutter: amqp10.Cutter{MaxSize: in.MaxSize}}).Read()
		if err != nil {
			return
		}
		f.Payload = slices.Clone(f.Payload)
		p.frames <- f
	}
}

func (p *probe) attachManagement() {
	end := func(isReceiver bool) *probeLink {
		return p.attach(amqp10.Attach{
			Name: "management", IsReceiver: isReceiver, SenderMode: amqp10.SendsSettled,
			Source:     &amqp10.Source{Terminus: amqp10.Terminus{Address: amqp10.ManagementAddress}},
			Target:     &amqp10.Target{Terminus: amqp10.Terminus{Address: amqp10.ManagementAddress}},
			Properties: amqp10.Map{}.With("paired", amqp10.Bool(true)),
		})
	}
	p.requests = end(false)
	p.answers = end(true)
	p.credit(p.answers, wideWindow, false)
}

// send ignores a failure, which the reader will see too.
func (p *probe) send(performative amqp10.Performative) {
	var w amqp10.Writer
	w.Frame(0, performative)
	_, _ = p.conn.Write(w.Bytes)
}

// await returns when the condition holds, or the session has ended.
func (p *probe) await(what string, holds func() bool) {
	timeout := time.After(brokertest.Patience)
	for p.ended == "" && !holds() {
		select {
		case f, isOpen := <-p.frames:
			if !isOpen {
				p.ended = "lost"
			}
			p.take(f)
		case <-timeout:
			p.t.Fatalf("%s has not sent %s", p.conn.RemoteAddr(), what)
		}
	}
}

func conditionOf(e *amqp10.Error) string {
	if e == nil {
		return "no error"
	}
	return string(e.Condition)
}

func (p *probe) take(f amqp10.Frame) {
	switch x := f.Performative.(type) {
	case *amqp10.Begin:
		p.nextIncoming = x.NextOutgoingID
	case *amqp10.Attach:
		l := p.links[len(p.links)-1] // The probe waits for each attach.
		p.theirs[x.Handle] = l
		l.answer = x
		l.deliveryCount = x.InitialDeliveryCount.Value
	case *amqp10.Flow:
		if l := p.theirs[x.Handle.Value]; x.Handle.Present {
			l.takeFlow(x)
		}
	case *amqp10.Transfer:
		p.nextIncoming++
		p.theirs[x.Handle].takeTransfer(x, brokertest.Must(amqp10.ParseMessage(f.Payload)))
	case *amqp10.Disposition:
		for id := x.First; x.IsReceiver && id <= x.Last.Or(x.First); id++ {
			p.outcomes[id] = x.State
		}
	case *amqp10.Detach:
		l := p.theirs[x.Handle]
		l.isDetached = true
		l.log = append(l.log, "detached: "+conditionOf(x.Error))
		p.detach(l)
	case *amqp10.End:
		p.ended = "session ended: " + conditionOf(x.Error)
	case *amqp10.Close:
		p.ended = "connection closed: " + conditionOf(x.Error)
	}
}

func (l *probeLink) takeFlow(f *amqp10.Flow) {
	l.hasCredit = f.LinkCredit.Value > 0
	if l.isDraining && f.Drain {
		l.isDraining = false
		l.log = append(l.log, fmt.Sprint("drained ", f.DeliveryCount.Value-l.deliveryCount, ", leaving ", f.LinkCredit.Value))
		l.deliveryCount = f.DeliveryCount.Value
	}
}

func (l *probeLink) takeTransfer(t *amqp10.Transfer, m amqp10.Message) {
	l.deliveryCount++
	l.messages = append(l.messages, m)
	if !t.Settled {
		l.unsettled = append(l.unsettled, t.DeliveryID.Value)
	}
	sections := brokertest.Must(amqp10.ParseSections(m.Bare))
	l.log = append(l.log, fmt.Sprintf("%s settled=%v %s %s", sections.Data(), t.Settled,
		amqp10.Text(amqp10.Fields(&m.Header)), amqp10.Text(steady(m.Annotations))))
}

// steady sorts maps, and leaves out what no two brokers share: times, the names of nodes, and the hashes in locations.
func steady(v amqp10.Value) amqp10.Value {
	switch v := v.(type) {
	case amqp10.Timestamp:
		return amqp10.Symbol("time")
	case amqp10.String:
		if before, hash, _ := strings.Cut(string(v), ";args="); hash != "" {
			return amqp10.String(before + ";args=hash")
		}
	case amqp10.Array:
		return amqp10.Array(steady(amqp10.List(v)).(amqp10.List))
	case amqp10.List:
		items := amqp10.List{}
		for _, item := range v {
			items = append(items, steady(item))
		}
		return items
	case amqp10.Map:
		pairs := amqp10.Map{}
		for _, p := range v.Without("leader").Without("replicas") {
			pairs = append(pairs, amqp10.Pair{Key: p.Key, Value: steady(p.Value)})
		}
		slices.SortFunc(pairs, func(a, b amqp10.Pair) int { return strings.Compare(amqp10.Text(a.Key), amqp10.Text(b.Key)) })
		return pairs
	}
	return v
}

// attach returns when the link can be used, or has been refused.
func (p *probe) attach(a amqp10.Attach) *probeLink {
	a.Handle = uint32(len(p.links))
	if a.Name == "" {
		a.Name = fmt.Sprint("link-", a.Handle)
	}
	if !a.IsReceiver {
		a.InitialDeliveryCount = amqp10.Some[uint32](0)
	}
	l := &probeLink{asked: &a}
	p.links = append(p.links, l)
	p.send(&a)
	p.await("an attach", func() bool {
		return l.isDetached || l.hasCredit || a.IsReceiver && l.answer != nil && l.answer.Source != nil
	})
	return l
}

func (p *probe) detach(l *probeLink) {
	if !l.isLeaving {
		l.isLeaving = true
		p.send(&amqp10.Detach{Handle: l.asked.Handle, Closed: true})
	}
	p.await("a detach", func() bool { return l.isDetached })
}

func (p *probe) credit(l *probeLink, credit uint32, drain bool) {
	l.isDraining = drain
	p.send(&amqp10.Flow{
		NextIncomingID: amqp10.Some(p.nextIncoming), IncomingWindow: wideWindow, NextOutgoingID: p.nextOutgoing, OutgoingWindow: wideWindow,
		Handle: amqp10.Some(l.asked.Handle), DeliveryCount: amqp10.Some(l.deliveryCount), LinkCredit: amqp10.Some(credit), Drain: drain,
	})
	p.await("the end of a drain", func() bool { return !l.isDraining || l.isDetached })
}

// transfer returns the message's outcome, unless it is sent settled.
func (p *probe) transfer(l *probeLink, m amqp10.Message, settled bool) string {
	id := p.nextOutgoing
	p.nextOutgoing++
	var w amqp10.Writer
	w.Transfer(0, &amqp10.Transfer{
		Handle: l.asked.Handle, DeliveryID: amqp10.Some(id), DeliveryTag: fmt.Append(nil, id),
		MessageFormat: amqp10.Some[uint32](0), Settled: settled,
	}, m.Append(nil), nil, 1<<17)
	_, _ = p.conn.Write(w.Bytes)
	p.await("an outcome", func() bool { return settled || l.isDetached || p.outcomes[id].Kind != 0 })
	if outcome, has := p.outcomes[id]; has {
		return fmt.Sprint(outcome.Kind, ", ", conditionOf(outcome.Error))
	}
	return "no outcome"
}

// request takes a method and a path. If the session ends, its status is why.
func (p *probe) request(line string, body amqp10.Value) (status string, answer amqp10.Value) {
	method, path, _ := strings.Cut(line, " ")
	sections := amqp10.Sections{
		Properties: &amqp10.Properties{MessageID: amqp10.Ulong(p.nextOutgoing), Subject: method, To: path, ReplyTo: "$me"},
		Body:       amqp10.AppendSection(nil, amqp10.DescribesValue, body),
	}
	p.answers.messages = nil
	p.transfer(p.requests, amqp10.Message{Bare: sections.Append(nil)}, true)
	p.await("an answer to "+line, func() bool { return p.answers.messages != nil })
	if p.answers.messages == nil {
		return p.ended, nil
	}
	answered := brokertest.Must(amqp10.ParseSections(p.answers.messages[0].Bare))
	if answered.Properties.CorrelationID != sections.Properties.MessageID {
		p.t.Fatalf("the answer to %s has the id %v", line, answered.Properties.CorrelationID)
	}
	return answered.Properties.Subject, brokertest.Must(amqp10.SectionValues(answered.Body))[0]
}

// catchUp returns when the broker has read all that the probe has sent.
func (p *probe) catchUp() { p.request("GET /bindings?src=none&dstq=none&key=", nil) }

// named makes a map whose keys are strings, from names and values in turn.
func named(namesAndValues ...any) amqp10.Map {
	m := amqp10.Map{}
	for pair := range slices.Chunk(namesAndValues, 2) {
		v, _ := pair[1].(amqp10.Value)
		if text, isText := pair[1].(string); isText {
			v = amqp10.String(text)
		}
		m = append(m, amqp10.Pair{Key: amqp10.String(pair[0].(string)), Value: v})
	}
	return m
}
