package server

import (
	"cmp"
	"context"
	"crypto/subtle"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/transports/socket"
)

// authenticate checks a login against the server's own, and then against the engine's users.
// As in RabbitMQ, a missing user is guest, and so is that user's missing password.
func (s *Server) authenticate(login broker.Login, peer string) (engine.Identity, error) {
	defaultToGuest(&login)
	if s.options.Enrol != nil {
		login.User = s.options.UserOf(login.User)
	}
	isOwnUser := login.User == s.options.User
	isGuest := login.User == engine.Guest
	switch {
	case isOwnUser && subtle.ConstantTimeCompare([]byte(login.Password), []byte(s.options.Password)) == 1:
		return engine.Identity{Name: login.User, Tags: broker.Tags{broker.Administrator}, Unrestricted: true}, nil
	case isOwnUser, isGuest && s.options.User != "": // The server's own login replaces guest.
		return engine.Identity{}, engine.WrongLogin(login.User)
	case isGuest && !socket.IsLoopback(peer):
		return engine.Identity{}, broker.Refuse(broker.AccessRefused,
			"Access refused for user 'guest': it can only connect via localhost")
	}
	who, err := s.engine.Authenticate(login.User, login.Password)
	if s.options.Enrol == nil {
		return who, err
	}
	if refusal := s.options.Enrol(login.User, login.Password, err == nil); refusal != nil {
		return engine.Identity{}, refusal
	}
	if err != nil {
		// Another connection may have enrolled the same user meanwhile, in another spelling.
		return s.engine.Authenticate(s.options.UserOf(login.User), login.Password)
	}
	return who, nil
}

// admit opens a connection to the engine. If the server enrols users, a client that asks for the default vhost
// and has permissions in exactly one vhost is connected to that one. So is a client that spells its name in another case.
func (s *Server) admit(who engine.Identity, from engine.Arrival, watcher broker.Watcher) (*engine.Conn, error) {
	if s.options.Enrol != nil {
		own := s.engine.VhostsOf(who)
		if len(own) == 1 && (cmp.Or(from.Vhost, "/") == "/" || strings.EqualFold(from.Vhost, own[0])) {
			from.Vhost = own[0]
		}
	}
	return s.engine.Admit(who, from, watcher)
}

func defaultToGuest(login *broker.Login) {
	if login.User == "" {
		login.User = engine.Guest
		login.Password = cmp.Or(login.Password, "guest")
	}
}

// authBroker is the broker.Broker that one STOMP client's session connects to. It checks the login
// before passing the connection on to the engine or the live broker.
type authBroker struct {
	server *Server
	from   engine.Arrival
}

func (b authBroker) Connect(ctx context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	s := b.server
	if s.engine != nil {
		who, err := s.authenticate(login, b.from.Peer)
		if err != nil {
			return nil, err
		}
		b.from.Vhost = login.Vhost
		b.from.Name = login.Name
		conn, err := s.admit(who, b.from, watcher)
		if err != nil {
			return nil, err
		}
		return conn, nil
	}
	// An empty login must not reach the live broker, which would use the gateway's own credentials instead.
	defaultToGuest(&login)
	// RabbitMQ accepts guest only from loopback. If the gateway runs on the broker's host, every client
	// looks local to it, so guest could log in from anywhere.
	if s.exposed && login.User == engine.Guest {
		return nil, broker.Refuse(broker.AccessRefused,
			"Access refused for user 'guest': it may not log in to a gateway that listens beyond loopback")
	}
	return s.live.Connect(ctx, login, watcher)
}
