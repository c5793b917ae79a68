package clients

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/lazy"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/snapshot/ledger"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

const (
	// maxClientBytes limits what is remembered of one client's subscriptions, bindings and unacknowledged messages.
	maxClientBytes = 16 << 20
	// itemBytes is what each of those counts as, beside its names.
	itemBytes = 200
	maxName   = 100
)

// ConnectionEnd names the line for the end of a connection, which is no frame of any protocol.
const ConnectionEnd = "tcp.close"

// rules follow one protocol's frames.
type rules interface {
	frame(*wiretap.Frame)
	// lastRequest returns the latest that the client asked of the broker.
	lastRequest() Request
}

// client is one connection. It implements wiretap.Tap and wiretap.Sink.
type client struct {
	monitor  *Monitor
	watch    *Watch
	serial   int
	protocol wiretap.Protocol
	peer     string
	// ownName is the name that the client gave itself, if any.
	ownName string
	user    string
	vhost   string
	dialect dialect.Dialect
	decoder *wiretap.Decoder
	rules   rules
	secrets secret.Masker

	sides [2]side
	// greeted is true once the client has sent a frame of STOMP or AMQP, and leaving once it has said goodbye or closed.
	greeted, leaving bool
	// brokerGreeted is true once the broker has sent its first frame of STOMP or AMQP.
	brokerGreeted bool
	// wasRefused is true once the broker has given a reason for which it may close.
	wasRefused bool
	closed     bool

	subscriptions []*subscription
	made          *ledger.Ledger
	// own is a snapshot of made, for routing. It is nil until it is needed, and again after a change.
	own    *snapshot.Vhost
	routes routes
	// messages counts those that it has published or received.
	messages int
	// held counts bytes towards maxClientBytes. Beyond that the client is untracked, and only its frames are shown.
	held      int
	untracked bool
}

func newClient(m *Monitor, w *Watch, protocol wiretap.Protocol, peer string) *client {
	if protocol == wiretap.AMQP10 {
		protocol = wiretap.AMQP // The client's first frame tells which version it speaks.
	}
	c := &client{monitor: m, watch: w, serial: m.connections, protocol: protocol, peer: peer, vhost: "/", dialect: dialect.RabbitMQ}
	c.made = ledger.New()
	c.decoder = wiretap.NewDecoder(protocol, c)
	if protocol == wiretap.AMQP {
		c.rules = &amqpRules{client: c, channels: map[uint16]*channel{}}
	} else {
		c.rules = &stompRules{
			client:      c,
			byID:        map[string]*subscription{},
			byAckID:     map[string]delivery{},
			uncommitted: map[string][]delivery{},
		}
	}
	return c
}

// becomeAMQP10 is for the first frame of that protocol, which shares its port with 0-9-1.
func (c *client) becomeAMQP10() {
	c.protocol = wiretap.AMQP10
	c.rules = newAMQP10Rules(c)
}

func (c *client) speaksSTOMP() bool {
	return c.protocol == wiretap.STOMP || c.protocol == wiretap.WebSocket
}

func (c *client) name() string { return cmp.Or(c.ownName, c.peer) }

func (c *client) setName(name string) {
	c.ownName = strings.Clone(strings.ToValidUTF8(name[:min(len(name), maxName)], ""))
}

// application leaves out the port, so that the findings of a client that reconnects are counted together.
func (c *client) application() string {
	host, _, _ := net.SplitHostPort(c.peer)
	return cmp.Or(c.ownName, host)
}

// remember counts an item with these names towards the client's limit, and forget takes it off again.
func (c *client) remember(names ...string) { c.held += bytesOf(names) }
func (c *client) forget(names ...string)   { c.held -= bytesOf(names) }

func bytesOf(names []string) int {
	size := itemBytes
	for _, name := range names {
		size += len(name)
	}
	return size
}

func (c *client) Bytes(d wiretap.Direction, p []byte) {
	c.monitor.mu.Lock()
	defer c.monitor.mu.Unlock()
	if !c.closed {
		c.sides[d].reportedSilent = false
		c.decoder.Write(d, p)
	}
}

func (c *client) Frame(f *wiretap.Frame) {
	if f.Name == wiretap.HeartBeat {
		if c.watch.Heartbeats {
			c.show(f)
		}
		return
	}
	c.learnIdentity(f)
	c.show(f)
	if c.untracked {
		return
	}
	c.rules.frame(f)
	if c.held > maxClientBytes {
		c.stopTracking(fmt.Sprintf("it holds more than the limit of %d MiB of subscriptions and unacknowledged messages", maxClientBytes>>20))
	}
}

// learnIdentity comes before a frame is shown, so that the client's first frame has its name, and none has its secrets.
func (c *client) learnIdentity(f *wiretap.Frame) {
	if c.greeted && c.brokerGreeted {
		return
	}
	if c.protocol != wiretap.AMQP10 && (f.Performative != nil || f.Name == wiretap.OtherProtocol) {
		c.becomeAMQP10()
	}
	switch f.Name {
	case "sasl-init":
		c.greeted = true
		c.user = cut(f.User())
	case "open":
		c.learnOpen(f)
	case wiretap.HTTPRequest:
		c.learnHTTPSecrets(f)
	case "CONNECT", "STOMP":
		c.greeted = true
		c.user = f.User()
		c.setName(f.Text("client-id"))
		c.learnConnectSecrets(f)
	case "connection.start-ok":
		c.greeted = true
		name, _ := f.Table("client-properties").Text("connection_name")
		c.user = f.User()
		c.setName(name)
	case "CONNECTED", "connection.start":
		c.brokerGreeted = true
	}
}

// learnOpen takes a container's id for the client's name, unless a library has made it up. That differs each time.
func (c *client) learnOpen(f *wiretap.Frame) {
	open, isOpen := f.Performative.(*amqp10.Open)
	if !isOpen || f.Direction == wiretap.ToClient {
		c.brokerGreeted = c.brokerGreeted || isOpen
		return
	}
	c.greeted = true
	name, isNamed := amqp10.Name(open.Properties.Get("connection_name"))
	if !isNamed && !madeUp().MatchString(open.ContainerID) {
		name = open.ContainerID
	}
	c.setName(name)
}

var madeUp = lazy.Regexp(`[[:xdigit:]]{8}|[[:alnum:]]{32}`)

// recogniseStudent is for a client that has been let in. A student goes by their login, since that is what a teacher
// knows them by, and is in their own vhost whichever they asked for.
func (c *client) recogniseStudent() {
	if c.watch.Student == nil {
		return
	}
	if name, isStudent := c.watch.Student(c.user); isStudent {
		c.vhost = name
		c.setName(name + wording.If(c.ownName != "", " (%s)", c.ownName))
	}
}

func (c *client) show(f *wiretap.Frame) {
	m, w := c.monitor, c.watch
	m.frames++
	wanted := w.Shows != nil || w.Keep
	if wanted && m.backlog.isFull() {
		m.backlog.skipped++
		m.backlog.lastSkipped = m.frames
		wanted = false
	}
	if !wanted && w.OnFrame == nil {
		return
	}
	shown := c.describe(f)
	if w.OnFrame != nil {
		w.OnFrame(shown, messageAsSent(f, shown))
	}
	if wanted {
		m.enqueue(entry{watch: w, frame: shown})
	}
}

func (c *client) stopTracking(why string) {
	if !c.untracked {
		c.untracked = true
		c.monitor.note("%s is no longer checked for mistakes: %s", c.name(), why)
	}
}

func (c *client) Undecodable(d wiretap.Direction, reason error) {
	c.monitor.note("what %s sends is still forwarded, but cannot be decoded: %v", c.sender(d), reason)
	c.untracked = true // With half of the conversation missing, the other half would look full of mistakes.
}

func (c *client) sender(d wiretap.Direction) string {
	if d == wiretap.ToBroker {
		return c.name()
	}
	return "the broker of " + c.name()
}

func (c *client) BadText(d wiretap.Direction) {
	if d == wiretap.ToClient {
		c.find(finding.NotUTF8, "received", "%s", dialect.BadText)
		return
	}
	c.find(finding.NotUTF8, "sent", "it sent a WebSocket text frame that is not UTF-8, which a server closes the connection over; "+
		"send a binary body in a binary frame")
}

func (c *client) Ended(d wiretap.Direction) {
	c.monitor.mu.Lock()
	defer c.monitor.mu.Unlock()
	if c.closed || c.sides[d].ended {
		return
	}
	c.sides[d].ended = true
	other := 1 - d
	if c.sides[other].ended {
		return
	}
	c.show(&wiretap.Frame{Direction: d, Name: ConnectionEnd})
	wasSilent := c.checkSilence(other, time.Now(), silenceAtClose)
	if d == wiretap.ToClient && !wasSilent {
		c.closedByBroker("without giving a reason")
	}
	c.leaving = true
}

func (c *client) Closed(cause error) {
	m := c.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	wasCut := errors.Is(cause, wiretap.ErrCut)
	if cause != nil && !wasCut {
		// What follows the first colon may name the client's port, which differs each time.
		what, _, _ := strings.Cut(cause.Error(), ": ")
		c.find(finding.Refused, what, "%v", cause)
	}
	if !c.sides[wiretap.ToBroker].ended && !c.sides[wiretap.ToClient].ended {
		c.show(&wiretap.Frame{Direction: wiretap.ToClient, Name: ConnectionEnd})
	}
	// After a cut, what the client held is no mistake of its own.
	if !wasCut && !c.untracked {
		c.reportUnacked(c.subscriptions, "its connection ended")
		c.checkConnectionChurn()
	}
	c.closed = true
	c.decoder = nil
	c.rules = nil
	for _, s := range c.subscriptions {
		s.window = nil
	}
	delete(m.open, c.serial)
	if c.greeted {
		m.gone = append(m.gone, c)
		m.gone = slices.Delete(m.gone, 0, max(0, len(m.gone)-maxGone))
	}
}
