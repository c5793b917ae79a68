package server

import (
	"cmp"
	"io"
	"runtime/debug"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqpwire"
)

// serverProperties name the broker that is imitated, because clients choose their behaviour by that.
func serverProperties(e *engine.Engine) broker.Table {
	var capabilities broker.Table
	for _, name := range []string{
		"publisher_confirms", "exchange_exchange_bindings", "basic.nack",
		"consumer_cancel_notify", "connection.blocked", "consumer_priorities",
		"authentication_failure_close", "per_consumer_qos", "direct_reply_to",
	} {
		capabilities = capabilities.With(name, broker.Bool(true))
	}
	return broker.Table{
		{Name: "product", Value: broker.String(e.Product())},
		{Name: "version", Value: broker.String(e.Release().Version)},
		{Name: "cluster_name", Value: broker.String(e.ClusterName())},
		{Name: "platform", Value: broker.String("Go")},
		{Name: "implementation", Value: broker.String("stompsh " + Version())},
		{Name: "capabilities", Value: capabilities},
	}
}

// Version returns the program's version as Go recorded it at build time, or "devel" if there is none.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Path != "stompsh" || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

// handshake runs from the protocol header to connection.open-ok. limitErr is not nil if the server has
// too many connections. The client is then refused at connection.open, which is where RabbitMQ refuses it.
func (c *amqpConn) handshake(limitErr error) error {
	header := make([]byte, len(amqpwire.ProtocolHeader))
	if _, err := io.ReadFull(c.reader.In, header); err != nil {
		return errClientGone
	}
	const olderHeader = "AMQP\x01\x01\x00\x09" // Some clients of 0-9-1 still send this, and RabbitMQ takes it.
	if string(header) != amqpwire.ProtocolHeader && string(header) != olderHeader {
		// AMQP answers an unsupported header with the supported one, and then closes the socket.
		c.out.add(func(b buffer) buffer { return append(b, amqpwire.ProtocolHeader...) })
		return errClientGone
	}
	c.out.method(0, amqpwire.ConnectionStart, func(b buffer) buffer {
		b = b.Octet(0).Octet(9) // the protocol version
		return b.Table(serverProperties(c.server.engine)).LongString("PLAIN AMQPLAIN ANONYMOUS").LongString("en_US")
	})
	login, err := c.readLogin()
	if err != nil {
		return err
	}
	who, err := c.server.authenticate(login, c.name)
	if err != nil && !c.supportsLoginRefusal {
		return silentError{err} // AMQP itself has no way to refuse a login but to close the socket.
	}
	if err != nil {
		return err
	}
	if err := c.tune(); err != nil {
		return err
	}
	open, err := c.expect(amqpwire.ConnectionOpen)
	if err != nil {
		return err
	}
	if limitErr != nil {
		return limitErr
	}
	from := engine.Arrival{
		Vhost:         open.Text("virtual-host"),
		Name:          login.Name,
		Protocol:      "AMQP 0-9-1",
		Peer:          c.name,
		Handshake:     c.agreed,
		OpensChannels: true,
	}
	if from.Vhost == "" {
		refusal := broker.Refuse(broker.NotAllowed,
			"the vhost has no name; the usual one is /, which a URL writes as %%2F")
		return methodError{amqpwire.ConnectionOpen, refusal}
	}
	c.engineConn, err = c.server.admit(who, from, c)
	if err != nil {
		return methodError{amqpwire.ConnectionOpen, err}
	}
	c.loginTimer.Stop()
	c.reader.MaxPayload = uint32(c.frameMax)
	c.out.method(0, amqpwire.ConnectionOpenOK, func(b buffer) buffer { return b.ShortString("") })
	return nil
}

// expect reads the next method, skipping heartbeats, and refuses it unless it is the wanted one.
func (c *amqpConn) expect(want amqpwire.Method) (*amqpwire.Call, error) {
	f, err := c.readFrame()
	for err == nil && f.Type == amqpwire.HeartbeatFrame {
		f, err = c.readFrame()
	}
	if err != nil {
		return nil, err
	}
	d := amqpwire.NewDecoder(f.Payload)
	got := amqpwire.Method(d.Long())
	if got != want || f.Type != amqpwire.MethodFrame || f.Channel != 0 {
		return nil, broker.Refuse(broker.CommandInvalid, "expected %s, got %s", want, got)
	}
	call := &amqpwire.Call{}
	return call, call.Read(got, &d)
}

// readLogin reads connection.start-ok. It also records the client's capabilities.
func (c *amqpConn) readLogin() (broker.Login, error) {
	call, err := c.expect(amqpwire.ConnectionStartOK)
	if err != nil {
		return broker.Login{}, err
	}
	properties := call.Table("client-properties")
	capabilities, _ := properties.Get("capabilities").(broker.Table)
	c.supportsBlocked = capabilities.Get("connection.blocked") == broker.Bool(true)
	c.supportsCancelNotify = capabilities.Get("consumer_cancel_notify") == broker.Bool(true)
	c.supportsLoginRefusal = capabilities.Get("authentication_failure_close") == broker.Bool(true)
	name, _ := properties.Text("connection_name")
	mechanism := call.Text("mechanism")
	c.agreed.ClientName = name
	c.agreed.ClientProperties = properties
	c.agreed.Mechanism = mechanism

	login := call.Login()
	login.Name = cmp.Or(name, c.name)
	if login.User == "" && mechanism != "ANONYMOUS" {
		return login, broker.Refuse(broker.AccessRefused,
			"no user name came by the mechanism %q; it must be PLAIN, AMQPLAIN or ANONYMOUS", mechanism)
	}
	return login, nil
}

// tune negotiates the connection's limits and starts heartbeats.
func (c *amqpConn) tune() error {
	c.out.method(0, amqpwire.ConnectionTune, func(b buffer) buffer {
		return b.Short(channelMax).Long(frameMax).Short(heartbeatSeconds)
	})
	call, err := c.expect(amqpwire.ConnectionTuneOK)
	if err != nil {
		return err
	}
	// Zero asks for no limit, which is more than was offered.
	channels := uint16(call.Number("channel-max"))
	frameSize := call.Number("frame-max")
	if channels == 0 || channels > channelMax || frameSize > frameMax || frameSize < frameMin {
		return broker.Refuse(broker.NotAllowed,
			"channel_max must be from 1 to %d, and frame_max must be from %d to %d", channelMax, frameMin, frameMax)
	}
	c.channelMax = channels
	c.frameMax = int(frameSize)

	heartbeat := time.Duration(call.Number("heartbeat")) * time.Second
	c.agreed.ChannelMax = int(channels)
	c.agreed.FrameMax = c.frameMax
	c.agreed.Heartbeat = new(int(call.Number("heartbeat")))
	c.expectHeartbeats(heartbeat)
	c.out.setHeartbeatInterval(heartbeat / 2)
	return nil
}
