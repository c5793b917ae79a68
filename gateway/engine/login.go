package engine

import (
	"cmp"
	"context"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// Identity is a user who has logged in.
type Identity struct {
	Name string
	Tags broker.Tags
	// Unrestricted is true of a login that is none of the engine's users, and has every permission.
	Unrestricted bool
}

// Authenticate checks a user's password.
func (e *Engine) Authenticate(name, password string) (Identity, error) {
	e.lock()
	defer e.unlock()
	u := e.users[name]
	if u == nil || !u.HasPassword(password) {
		return Identity{}, WrongLogin(name)
	}
	return Identity{Name: name, Tags: u.Tags}, nil
}

// Connect implements broker.Broker, for clients in this process. One that names no user has every permission,
// and takes no client's place under a limit on connections.
func (e *Engine) Connect(_ context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	who := Identity{Name: Guest, Unrestricted: true}
	if login.User != "" {
		var err error
		who, err = e.Authenticate(login.User, login.Password)
		if err != nil {
			return nil, err
		}
	}
	from := Arrival{Vhost: login.Vhost, Name: login.Name, Protocol: "in process", Unlimited: who.Unrestricted}
	conn, err := e.Admit(who, from, watcher)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// WrongLogin is the refusal for a user name or password that is not right.
func WrongLogin(user string) error {
	return broker.Refuse(broker.AccessRefused, "Access refused for user '%s': wrong user name or password", user)
}

// Arrival describes a client that is about to be let in.
type Arrival struct {
	Vhost, Name, Protocol string
	// Peer is its address, or empty in this process.
	Peer      string
	Handshake mgmt.Handshake
	// Hidden keeps it out of the listings, for a call of the management API.
	Hidden bool
	// Unlimited lets it in whatever limits its vhost and its user have, and keeps it from counting towards them.
	Unlimited bool
	// OpensChannels is true of an AMQP client, which opens channels of its own.
	OpensChannels bool
}

// Admit connects a client whose password has been checked.
func (e *Engine) Admit(who Identity, from Arrival, watcher broker.Watcher) (*Conn, error) {
	e.lock()
	defer e.unlock()
	if e.closed {
		return nil, broker.ErrClosed
	}
	v, err := e.vhost(from.Vhost)
	if err != nil {
		return nil, err
	}
	var u *user
	if !who.Unrestricted {
		u = e.users[who.Name]
		if u == nil || u.permissions[v.name].rules == nil {
			return nil, broker.Refuse(broker.NotAllowed, "access to vhost '%s' refused for user '%s'", v.name, who.Name)
		}
	}
	c := &Conn{
		user:          u,
		handshake:     from.Handshake,
		hidden:        from.Hidden,
		unlimited:     from.Unlimited,
		opensChannels: from.OpensChannels,
		opened:        e.clock.now,
		vhost:         v,
		id:            e.nextSerial(),
		watcher:       watcher,
		channels:      map[uint64]*Channel{},
		owned:         map[uint64]*queue{},
	}
	if watcher == nil {
		c.watcher = broker.NoWatcher{}
	}
	c.info = broker.ConnectionInfo{
		Name:     cmp.Or(from.Name, fmt.Sprint("connection-", c.id)),
		User:     who.Name,
		Vhost:    v.name,
		Protocol: from.Protocol,
		Peer:     from.Peer,
	}
	if err := c.checkLimits(); err != nil {
		return nil, err
	}
	e.conns[c.id] = c
	v.conns[c.id] = c
	return c, nil
}
