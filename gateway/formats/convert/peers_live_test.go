//go:build live

package convert_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/transports/amqpclient"
)

// side is a client of each protocol, on the engine's listeners or on RabbitMQ.
type side struct {
	t        *testing.T
	amqpURL  string
	over091  brokertest.Client
	over10   *peer10
	stomp    net.Conn
	incoming *frames.Reader
}

func engineSide(t *testing.T) *side {
	e := brokertest.Must(gateway.NewEngine(gateway.EngineOptions{}))
	s := brokertest.Must(gateway.Serve(e, gateway.ServeOptions{AMQP: "0", STOMP: "0"}))
	t.Cleanup(func() {
		brokertest.Check(t, s.Close())
		brokertest.Check(t, e.Close())
	})
	return newSide(t, s.AMQPURL(), s.STOMPURL())
}

func rabbitSide(t *testing.T) *side {
	return newSide(t, brokertest.Live(t, "AMQP"), brokertest.Live(t, "STOMP"))
}

func newSide(t *testing.T, amqpURL, stompURL string) *side {
	s := &side{t: t, amqpURL: amqpURL, over10: dial10(t, amqpURL), stomp: dial(t, stompURL)}
	s.over091 = s.connect091()
	s.incoming = frames.NewReader(s.stomp)
	brokertest.Must(io.WriteString(s.stomp, "CONNECT\naccept-version:1.2\nlogin:guest\npasscode:guest\n\n\x00"))
	s.readFrame(frames.Connected)
	return s
}

func (s *side) connect091() brokertest.Client {
	return brokertest.Connect(s.t, amqpclient.Broker{Address: brokertest.Host(s.amqpURL), Login: brokertest.Guest})
}

func dial(t *testing.T, url string) net.Conn {
	conn := brokertest.Must(new(net.Dialer).DialContext(t.Context(), "tcp", brokertest.Host(url)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s *side) declareExchange(name string, kind broker.ExchangeType) {
	brokertest.Must(s.over091.DeclareExchange(s.t.Context(), broker.Exchange{Name: name, Type: kind}))
	s.t.Cleanup(func() {
		brokertest.Check(s.t, s.over091.DeleteExchange(context.Background(), name, broker.Condition{}))
	})
}

func (s *side) declareQueue(name string, kind broker.QueueType, arguments ...broker.Field) {
	all := broker.Table(arguments).With("x-queue-type", broker.String(kind))
	brokertest.Must(s.over091.DeclareQueue(s.t.Context(), broker.Queue{Name: name, Durable: true, Arguments: all}))
	s.t.Cleanup(func() { brokertest.Must(s.over091.DeleteQueue(context.Background(), name, broker.Condition{})) })
}

func (s *side) bind(exchange, queue, key string, arguments ...broker.Field) {
	b := broker.Binding{Source: exchange, Destination: queue, To: broker.KindQueue, Key: key, Arguments: arguments}
	brokertest.Check(s.t, s.over091.Bind(s.t.Context(), b))
}

// publish sends a message of any of the three protocols, and waits until the broker has it.
func (s *side) publish(exchange, key string, message any) {
	switch m := message.(type) {
	case amqp10.Message:
		s.over10.publish(amqp10.ExchangeAddress(exchange, key), m)
	case *broker.Message:
		addressed := *m
		addressed.Exchange, addressed.RoutingKey = exchange, key
		brokertest.Check(s.t, s.over091.Send(&addressed).Err)
	case frames.Frame:
		m.Headers = slices.Clone(m.Headers)
		m.Headers.Add("destination", "/exchange/"+exchange+"/"+key)
		m.Headers.Add("receipt", "sent")
		brokertest.Must(s.stomp.Write(brokertest.Must(frames.Append(nil, m, frames.V12))))
		s.readFrame(frames.Receipt)
	}
}

func (s *side) readFrame(want frames.Command) frames.Frame {
	brokertest.Check(s.t, s.stomp.SetDeadline(time.Now().Add(brokertest.Patience)))
	f, err := s.incoming.Read()
	if err != nil || f.Command != want {
		s.t.Fatalf("waiting for %s: %s %v %s, %v", want, f.Command, f.Headers, f.Body, err)
	}
	return f
}

// read returns, as text, what a reader of one protocol sees of a queue's first messages. It leaves them unsettled.
func (s *side) read(protocol, queue string, isStream bool, count int) (seen []string) {
	switch protocol {
	case "amqp10":
		s.over10.receive(queue, isStream, count)
		for range count {
			_, m, err := s.over10.next()
			brokertest.Check(s.t, err)
			seen = append(seen, show10(m))
		}
	case "amqp091":
		spec, inbox := broker.Consumption{Queue: queue, Tag: queue, Prefetch: count}, brokertest.NewInbox()
		if isStream {
			spec.Arguments = broker.Table{{Name: "x-stream-offset", Value: broker.String("first")}}
		}
		brokertest.Must(s.over091.Consume(s.t.Context(), spec, inbox))
		for range count {
			seen = append(seen, show091(brokertest.Receive(s.t, inbox.Deliveries)))
		}
	case "stomp":
		offset := map[bool]string{true: "x-stream-offset:first\n"}[isStream]
		brokertest.Must(fmt.Fprintf(s.stomp, "SUBSCRIBE\nid:%s\ndestination:/amq/queue/%[1]s\nack:client\nprefetch-count:%d\n%s\n\x00", queue, count, offset))
		for range count {
			seen = append(seen, showFrame(s.readFrame(frames.Message)))
		}
	}
	return seen
}

// peer10 speaks AMQP 1.0 through the codec alone, so that no conversion lies between the test and the wire.
type peer10 struct {
	t      *testing.T
	conn   net.Conn
	reader amqp10.Reader
	// senders has the handle for each address.
	senders                 map[string]uint32
	handles, sent, received uint32
}

const wideWindow = 1 << 20

func dial10(t *testing.T, url string) *peer10 {
	p := &peer10{t: t, conn: dial(t, url), senders: map[string]uint32{}}
	p.reader.In, p.reader.MaxSize = bufio.NewReader(p.conn), wideWindow
	p.exchangeHeader(amqp10.SASLHeader)
	await[*amqp10.SASLMechanisms](p)
	p.write(&amqp10.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00guest\x00guest")})
	await[*amqp10.SASLOutcome](p)
	p.exchangeHeader(amqp10.ProtocolHeader)
	p.write(&amqp10.Open{ContainerID: "test"})
	await[*amqp10.Open](p)
	p.write(&amqp10.Begin{IncomingWindow: wideWindow, OutgoingWindow: wideWindow})
	p.received = await[*amqp10.Begin](p).NextOutgoingID
	return p
}

func (p *peer10) exchangeHeader(header string) {
	brokertest.Must(io.WriteString(p.conn, header))
	brokertest.Must(p.reader.In.Discard(len(header)))
}

func (p *peer10) write(performative amqp10.Performative) {
	var w amqp10.Writer
	w.Frame(0, performative)
	brokertest.Must(p.conn.Write(w.Bytes))
}

// readUntil skips frames up to one of a type. It fails if the broker ends something with an error.
func readUntil[T amqp10.Performative](p *peer10) (wanted T, payload []byte, _ error) {
	for {
		brokertest.Check(p.t, p.conn.SetDeadline(time.Now().Add(brokertest.Patience)))
		f, err := p.reader.Read()
		if err != nil {
			return wanted, nil, err
		}
		var failure *amqp10.Error
		switch x := f.Performative.(type) {
		case *amqp10.Detach:
			failure = x.Error
		case *amqp10.End:
			failure = x.Error
		case *amqp10.Close:
			failure = x.Error
		}
		if failure != nil {
			return wanted, nil, failure
		}
		if wanted, isWanted := f.Performative.(T); isWanted {
			return wanted, bytes.Clone(f.Payload), nil
		}
	}
}

func await[T amqp10.Performative](p *peer10) T {
	wanted, _, err := readUntil[T](p)
	brokertest.Check(p.t, err)
	return wanted
}

func (p *peer10) attach(a *amqp10.Attach) (answer *amqp10.Attach) {
	p.handles++
	a.Name, a.Handle = fmt.Sprint("link-", p.handles), p.handles
	p.write(a)
	return await[*amqp10.Attach](p)
}

func (p *peer10) publish(address string, m amqp10.Message) {
	if p.senders[address] == 0 {
		target := &amqp10.Target{Terminus: amqp10.Terminus{Address: address}}
		p.attach(&amqp10.Attach{Source: &amqp10.Source{}, Target: target, InitialDeliveryCount: amqp10.Some[uint32](0)})
		p.senders[address] = p.handles
		await[*amqp10.Flow](p)
	}
	var w amqp10.Writer
	transfer := &amqp10.Transfer{
		Handle: p.senders[address], DeliveryID: amqp10.Some(p.sent), DeliveryTag: []byte(fmt.Sprint(p.sent)), MessageFormat: amqp10.Some[uint32](0),
	}
	w.Transfer(0, transfer, m.AppendHead(nil), m.Bare, wideWindow)
	p.sent++
	brokertest.Must(p.conn.Write(w.Bytes))
	if state := await[*amqp10.Disposition](p).State; state.Kind != amqp10.Accepted && state.Kind != amqp10.Released {
		p.t.Fatalf("a publish was %s", state.Kind)
	}
}

func (p *peer10) receive(queue string, isStream bool, credit int) {
	source := &amqp10.Source{Terminus: amqp10.Terminus{Address: amqp10.QueueAddress(queue)}}
	if isStream {
		const name = "rabbitmq:stream-offset-spec"
		source.Filter = symbols(name, amqp10.Described{Descriptor: amqp10.Symbol(name), Value: amqp10.String("first")})
	}
	answer := p.attach(&amqp10.Attach{IsReceiver: true, Source: source, Target: &amqp10.Target{}})
	p.write(&amqp10.Flow{
		NextIncomingID: amqp10.Some(p.received), IncomingWindow: wideWindow, NextOutgoingID: p.sent, OutgoingWindow: wideWindow,
		Handle: amqp10.Some(p.handles), DeliveryCount: answer.InitialDeliveryCount, LinkCredit: amqp10.Some(uint32(credit)),
	})
}

// next returns a delivery's id and its message, which must fit one frame.
func (p *peer10) next() (id uint32, _ amqp10.Message, _ error) {
	transfer, payload, err := readUntil[*amqp10.Transfer](p)
	if err != nil {
		return 0, amqp10.Message{}, err
	}
	p.received++
	m, err := amqp10.ParseMessage(payload)
	return transfer.DeliveryID.Value, m, err
}

// settleAndDetach gives a delivery its outcome, and ends the latest link.
func (p *peer10) settleAndDetach(id uint32, outcome amqp10.State) {
	p.write(&amqp10.Disposition{IsReceiver: true, First: id, Settled: true, State: outcome})
	p.write(&amqp10.Detach{Handle: p.handles, Closed: true})
	await[*amqp10.Detach](p)
}

// The rest write a message with a line for each part, and with every type. They leave out the order of names, and the times of deaths.

func show10(m amqp10.Message) string {
	s := brokertest.Must(amqp10.ParseSections(m.Bare))
	lines := []string{fmt.Sprintf("header %+v", m.Header)}
	for _, p := range m.Annotations {
		lines = append(lines, fmt.Sprintf("annotation %#v %#v", p.Key, settled10(p.Value)))
	}
	for _, p := range s.Application {
		lines = append(lines, fmt.Sprintf("application %#v %#v", p.Key, p.Value))
	}
	if s.Properties != nil {
		for _, p := range amqp10.Fields(s.Properties) {
			lines = append(lines, fmt.Sprintf("property %v %#v", p.Key, p.Value))
		}
	}
	return joined(lines, fmt.Sprintf("body %s %#v", s.BodyKind, brokertest.Must(amqp10.SectionValues(s.Body))),
		fmt.Sprintf("footer %#v", brokertest.Must(amqp10.SectionValues(s.Footer))))
}

// isRecent tells the time of a death during the test from one that was drawn.
func isRecent(t time.Time) bool { return time.Since(t).Abs() < time.Hour }

func settled10(v amqp10.Value) amqp10.Value {
	switch x := v.(type) {
	case amqp10.Timestamp:
		if isRecent(time.UnixMilli(int64(x))) {
			return amqp10.Timestamp(-1)
		}
	case amqp10.List:
		for i := range x {
			x[i] = settled10(x[i])
		}
	case amqp10.Array:
		settled10(amqp10.List(x))
	case amqp10.Map:
		for i := range x {
			x[i].Value = settled10(x[i].Value)
		}
		if x.Get("last-time") == nil { // The order of a death's keys matters to RabbitMQ.
			slices.SortFunc(x, func(a, b amqp10.Pair) int { return strings.Compare(amqp10.Text(a.Key), amqp10.Text(b.Key)) })
		}
	}
	return v
}

func show091(d broker.Delivery) string {
	var lines []string
	for _, f := range d.Headers {
		lines = append(lines, fmt.Sprintf("header %q %s", f.Name, showField(f.Value)))
	}
	p := d.Properties
	p.Headers, p.DeliveryMode = nil, 0
	return joined(lines, fmt.Sprintf("properties %+v", p), fmt.Sprint("mode ", d.DeliveryMode),
		fmt.Sprintf("route %q %q %v", d.Exchange, d.RoutingKey, d.Redelivered), fmt.Sprintf("body %q", d.Body))
}

func showField(v broker.Value) string {
	var parts []string
	switch x := v.(type) {
	case broker.Array:
		for _, item := range x {
			parts = append(parts, showField(item))
		}
	case broker.Table:
		for _, f := range x.Sorted() {
			parts = append(parts, f.Name+"="+showField(f.Value))
		}
	default:
		if at, isTime := v.(broker.Timestamp); isTime && isRecent(time.Unix(int64(at), 0)) {
			return "now"
		}
		parts = []string{fmt.Sprintf("%#v", v)}
	}
	return fmt.Sprint(v.Type(), parts)
}

func showFrame(f frames.Frame) string {
	var lines []string
	for _, h := range f.Headers {
		// Of a repeated header only the first counts.
		if h.Name != "message-id" && h.Name != "ack" && f.Headers.Get(h.Name) == h.Value {
			lines = append(lines, fmt.Sprintf("header %q %q", h.Name, h.Value))
		}
	}
	return joined(lines, fmt.Sprintf("body %q", f.Body))
}

func joined(lines []string, more ...string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(append(lines, more...)))), "\n")
}
