package adapter

// maxBacklog limits the bytes of the deliveries that wait for one client. The prefetch limits only their number.
const maxBacklog = 16 << 20

// backlog counts the bytes of the deliveries that wait for Pump. The session's mu guards it.
type backlog struct {
	bytes int
	// hasRoom is nil unless someone is waiting for the count to fall below the limit.
	hasRoom chan struct{}
}

func (b *backlog) isFull() bool { return b.bytes >= maxBacklog }

// wakeWaiters closes hasRoom, if anyone is waiting on it.
func (b *backlog) wakeWaiters() {
	if b.hasRoom != nil {
		close(b.hasRoom)
		b.hasRoom = nil
	}
}

// Backlog implements broker.Receiver.
func (sub *subscription) Backlog() <-chan struct{} {
	s := sub.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.backlog.isFull() {
		return nil
	}
	if s.backlog.hasRoom == nil {
		s.backlog.hasRoom = make(chan struct{})
	}
	return s.backlog.hasRoom
}

// IsBehind reports whether the deliveries that wait for the client have reached their limit.
func (s *Session) IsBehind() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backlog.isFull()
}

// shrinkBacklog subtracts the bytes of deliveries that have left the backlog.
func (s *Session) shrinkBacklog(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog.bytes -= bytes
	if !s.backlog.isFull() {
		s.backlog.wakeWaiters()
	}
}
