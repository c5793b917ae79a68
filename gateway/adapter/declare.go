package adapter

import (
	"context"
	"fmt"
	"strings"

	"stompsh/gateway/broker"
)

// maxDeclaredBytes limits what a session remembers of the queues that it has declared.
const maxDeclaredBytes = 4 << 20

// declaredQueues holds the queues that a connection has declared.
type declaredQueues struct {
	byName map[string]broker.Queue
	bytes  int
}

func declaredSize(q broker.Queue) int {
	const overhead = 200
	return overhead + len(q.Name) + q.Arguments.Size()
}

func (d *declaredQueues) remember(q broker.Queue) {
	d.forget(q.Name)
	if d.bytes+declaredSize(q) > maxDeclaredBytes {
		d.makeRoom()
	}
	d.byName[q.Name] = q
	d.bytes += declaredSize(q)
}

func (d *declaredQueues) forget(name string) {
	if q, known := d.byName[name]; known {
		delete(d.byName, name)
		d.bytes -= declaredSize(q)
	}
}

// makeRoom frees at least half of the limit. Queues with the default settings go first, since forgetting one
// costs only another declare. Once any other is forgotten, a SEND that does not repeat its settings is refused.
func (d *declaredQueues) makeRoom() {
	for name, q := range d.byName {
		if q.Durable && !q.Exclusive && !q.AutoDelete && len(q.Arguments) == 0 {
			d.forget(name)
		}
	}
	if d.bytes > maxDeclaredBytes/2 {
		d.forgetAll()
	}
}

func (d *declaredQueues) forgetAll() {
	clear(d.byName)
	d.bytes = 0
}

// declareOnce declares a queue unless this connection has done so. RabbitMQ's plugin does the same,
// which is why a SEND need not repeat the arguments of the SUBSCRIBE before it.
func (s *Session) declareOnce(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	earlier, known := s.declared.byName[q.Name]
	if !known {
		return s.declare(ctx, q)
	}
	if len(q.Arguments) == 0 || broker.Equivalent(q.Arguments, earlier.Arguments) {
		return broker.QueueStatus{Name: q.Name}, nil
	}
	// The arguments differ. They can take effect only if the queue has been deleted since.
	exists, err := s.conn.Exists(ctx, broker.KindQueue, q.Name)
	if err == nil && !exists {
		return s.declare(ctx, q)
	}
	s.client.Hint(fmt.Sprintf(
		"this connection has already declared %s, so the queue arguments in this frame are ignored", q.Name))
	return broker.QueueStatus{Name: q.Name}, err
}

func (s *Session) declare(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	status, err := s.conn.DeclareQueue(ctx, q)
	if err != nil {
		return status, &DeclareError{Queue: q, Err: err}
	}
	if strings.ContainsAny(q.Name, "*#>") {
		s.client.Hint(fmt.Sprintf("in a queue's name wildcards are plain characters: "+
			"this is the one queue named %s. To match many keys, use /topic/", q.Name))
	}
	s.declared.remember(q)
	return status, nil
}

// redeclare declares a queue that has been deleted, with the settings that this connection gave it.
func (s *Session) redeclare(ctx context.Context, name string) error {
	if s.conn == nil {
		return broker.ErrClosed
	}
	q, known := s.declared.byName[name]
	if !known {
		q = broker.Queue{Name: name, Durable: true}
	}
	status, err := s.declare(ctx, q)
	if status.Created {
		s.client.Declared(q)
	}
	return err
}

// DeclareError is the failure of a declare that a frame implied.
type DeclareError struct {
	Queue broker.Queue
	Err   error
}

func (e *DeclareError) Error() string { return e.Err.Error() }

func (e *DeclareError) Unwrap() error { return e.Err }
