package server

import (
	"context"
	"crypto/subtle"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/engine"
)

// authenticate checks a login to the engine. None means guest/guest, as in RabbitMQ.
func (s *Server) authenticate(login *broker.Login) error {
	defaultToGuest(login)
	right := broker.Login{User: s.options.User, Password: s.options.Password}
	if defaultToGuest(&right); login.User != right.User || subtle.ConstantTimeCompare([]byte(login.Password), []byte(right.Password)) != 1 {
		return engine.WrongLogin(login.User)
	}
	return nil
}

func defaultToGuest(login *broker.Login) {
	if login.User == "" {
		login.User, login.Password = "guest", "guest"
	}
}

// doorway is the broker as one STOMP client reaches it.
type doorway struct {
	server *Server
	from   broker.ConnectionInfo
}

func (d doorway) Connect(ctx context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	s := d.server
	if s.engine != nil {
		if err := s.authenticate(&login); err != nil {
			return nil, err
		}
		conn, err := s.engine.Admit(login, d.from, watcher)
		if err != nil {
			return nil, err
		}
		return conn, nil
	}
	// The live broker's own login must never stand in for a client's.
	defaultToGuest(&login)
	// To RabbitMQ the gateway may be local, which would let guest in from anywhere.
	if s.exposed && login.User == "guest" {
		return nil, broker.Refuse(broker.AccessRefused, "Access refused for user 'guest': it may not log in to a gateway that listens beyond loopback")
	}
	return s.live.Connect(ctx, login, watcher)
}
