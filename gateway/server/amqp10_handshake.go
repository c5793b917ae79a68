package server

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqpwire"
	"stompsh/gateway/formats/convert"
)

// What the server offers, as RabbitMQ does.
const (
	lastChannel10 = 63
	lastHandle    = 255
	// idleTimeOut is half of how long a client may be silent, as the standard advises.
	idleTimeOut = 30 * time.Second
	// leastIdleTimeOut is the shortest that a client may ask for.
	leastIdleTimeOut = time.Second
)

func isAMQP10(header string) bool {
	return header == amqp10.SASLHeader || header == amqp10.ProtocolHeader
}

// handshake runs from the protocol header to the server's open. limitErr is not nil if the server has too many connections.
func (c *amqp10Conn) handshake(limitErr error) error {
	if err := c.exchangeHeaders(amqp10.SASLHeader); err != nil {
		return err
	}
	who, err := c.logIn()
	if err != nil {
		return silentError{err} // There is no close before the second header.
	}
	if err := c.exchangeHeaders(amqp10.ProtocolHeader); err != nil {
		return err
	}
	open, err := expect10[*amqp10.Open](c)
	if err != nil {
		return err
	}
	if limitErr != nil {
		return amqp10.Fail(amqp10.ResourceLimitExceeded, "%s", errorOf(limitErr).Description)
	}
	if err := c.tune(open); err != nil {
		return err
	}
	from := engine.Arrival{
		Vhost:         "/",
		Name:          cmp.Or(c.agreed.ClientName, c.name),
		Protocol:      "AMQP 1-0",
		Peer:          c.name,
		Handshake:     c.agreed,
		OpensChannels: true,
	}
	if vhost, isNamed := strings.CutPrefix(open.Hostname, "vhost:"); isNamed {
		from.Vhost = vhost
	}
	c.user = who.Name
	c.engineConn, err = c.server.admit(who, from, c)
	if err != nil {
		return err
	}
	c.loginTimer.Stop()
	c.reader.MaxSize = frameMax
	c.send(c.offer())
	c.readTimeout.Store(int64(2 * idleTimeOut))
	c.out.setHeartbeatInterval(time.Duration(open.IdleTimeOut) * time.Millisecond / 2)
	return nil
}

// exchangeHeaders answers with the header that must come now. If the client has sent another, the socket is then closed.
func (c *amqp10Conn) exchangeHeaders(want string) error {
	header := make([]byte, len(want))
	if _, err := io.ReadFull(c.reader.In, header); err != nil {
		return errClientGone
	}
	c.out.add(func(b buffer) buffer { return append(b, want...) })
	switch {
	case string(header) == want:
		return nil
	case want == amqp10.SASLHeader:
		return silentError{errors.New("a client of AMQP 1.0 must log in by SASL, if only as ANONYMOUS")}
	}
	return silentError{errors.New("the login was not followed by the header of AMQP 1.0")}
}

// expect10 reads the next performative, skipping empty frames, and refuses it unless it is of the wanted type.
func expect10[P amqp10.Performative](c *amqp10Conn) (wanted P, err error) {
	f, err := c.readFrame()
	for err == nil && f.Performative == nil {
		f, err = c.readFrame()
	}
	if err != nil {
		return wanted, err
	}
	wanted, isWanted := f.Performative.(P)
	if !isWanted {
		return wanted, amqp10.Fail(amqp10.IllegalState, "expected %s, got %s", wanted.Descriptor(), f.Performative.Descriptor())
	}
	return wanted, nil
}

func (c *amqp10Conn) logIn() (who engine.Identity, err error) {
	c.send(&amqp10.SASLMechanisms{Mechanisms: []amqp10.Symbol{"PLAIN", "AMQPLAIN", "ANONYMOUS"}})
	init, err := expect10[*amqp10.SASLInit](c)
	if err != nil {
		return who, err
	}
	c.agreed.Mechanism = string(init.Mechanism)
	login := amqpwire.LoginOf(c.agreed.Mechanism, string(init.Response))
	if login.User == "" && init.Mechanism != "ANONYMOUS" {
		err = broker.Refuse(broker.AccessRefused,
			"no user name came by the mechanism %q; it must be PLAIN, AMQPLAIN or ANONYMOUS", init.Mechanism)
	} else {
		who, err = c.server.authenticate(login, c.name)
	}
	if err != nil {
		c.send(&amqp10.SASLOutcome{Code: amqp10.WrongLogin})
		return who, err
	}
	c.send(&amqp10.SASLOutcome{Code: amqp10.LoggedIn})
	return who, nil
}

// tune takes over the client's limits, and what it says of itself.
func (c *amqp10Conn) tune(open *amqp10.Open) error {
	c.frameMax = min(open.MaxFrameSize.Or(frameMax), frameMax)
	if c.frameMax < amqp10.MinMaxFrameSize {
		return amqp10.Fail(amqp10.NotAllowed, "max-frame-size must be at least %d", amqp10.MinMaxFrameSize)
	}
	if idle := time.Duration(open.IdleTimeOut) * time.Millisecond; idle > 0 && idle < leastIdleTimeOut {
		return amqp10.Fail(amqp10.NotAllowed, "idle-time-out must be 0 or at least %d ms", leastIdleTimeOut.Milliseconds())
	}
	c.agreed.ChannelMax = int(min(open.ChannelMax.Or(lastChannel10), lastChannel10))
	c.agreed.FrameMax = int(c.frameMax)
	c.agreed.Heartbeat = new(int(idleTimeOut.Seconds()))
	c.agreed.ClientName, _ = amqp10.Name(open.Properties.Get("connection_name"))
	c.agreed.ClientProperties = convert.TableFrom10(open.Properties)
	c.agreed.ContainerID = open.ContainerID
	return nil
}

func (c *amqp10Conn) offer() *amqp10.Open {
	properties := convert.TableTo10(serverProperties(c.server.engine).Without("capabilities"))
	return &amqp10.Open{
		ContainerID:         engine.NodeName,
		MaxFrameSize:        amqp10.Some[uint32](frameMax),
		ChannelMax:          amqp10.Some(uint16(c.agreed.ChannelMax)),
		IdleTimeOut:         uint32(idleTimeOut.Milliseconds()),
		OfferedCapabilities: []amqp10.Symbol{"LINK_PAIR_V1_0", "ANONYMOUS-RELAY"},
		Properties:          properties.With("node", amqp10.String(engine.NodeName)),
	}
}
