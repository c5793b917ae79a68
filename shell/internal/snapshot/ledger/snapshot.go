package ledger

import (
	"stompsh/gateway/broker"
	"stompsh/shell/internal/snapshot"
)

// AddTo adds to a partial snapshot the exchanges, queues and bindings that it lacks. Of a queue it gives only the name.
func (l *Ledger) AddTo(v *snapshot.Vhost) {
	for _, x := range l.Exchanges() {
		if v.Exchange(x.Name) == nil {
			v.Exchanges = append(v.Exchanges, x)
		}
	}
	for _, name := range l.Names(broker.KindQueue) {
		if v.Queue(name) == nil {
			v.Queues = append(v.Queues, broker.QueueInfo{Queue: broker.Queue{Name: name}, Opaque: true})
		}
	}
	v.AddBindings(l.Bindings())
	v.Index()
}
