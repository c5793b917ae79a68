//go:build !windows

package bystander

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"stompsh/shell"

	amqp "github.com/rabbitmq/amqp091-go"
)

// message is one of the bystander's messages.
type message struct {
	n     int
	route route
	// late is true if it was published while the shell ran.
	late bool
}

// mark is in the message's body and its id, and nowhere else.
func (m message) mark() string { return fmt.Sprintf("m%04dx", m.n) }

func (m message) publishing() amqp.Publishing {
	return amqp.Publishing{
		MessageId: m.mark(), CorrelationId: m.mark(), ReplyTo: answers, ContentType: "application/json", DeliveryMode: amqp.Persistent,
		Headers: amqp.Table{"number": int64(m.n), "parity": []string{"even", "odd"}[m.n%2]},
		Body:    fmt.Appendf(nil, `{"mark":%q,"n":%d}`, m.mark(), m.n),
	}
}

func (w *world) send(exchange, key string, p amqp.Publishing) *amqp.DeferredConfirmation {
	// A step may have deleted the exchange, as its words asked. The judge finds out if they did not.
	confirmation, _ := w.channel.PublishWithDeferredConfirm(exchange, key, false, false, p)
	return confirmation
}

func (w *world) confirm(c *amqp.DeferredConfirmation) bool {
	if c == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	confirmed, _ := c.WaitContext(ctx)
	return confirmed
}

// publish sends a message along each route.
func (w *world) publish(routes []route, late bool) {
	var messages []message
	var confirmations []*amqp.DeferredConfirmation
	for _, r := range routes {
		w.published++
		m := message{n: w.published, route: r, late: late}
		messages = append(messages, m)
		confirmations = append(confirmations, w.send(r.exchange, r.key, m.publishing()))
	}
	for i, m := range messages {
		if w.confirm(confirmations[i]) {
			m.route.to.expected = append(m.route.to.expected, m)
		} else {
			w.unconfirmed = append(w.unconfirmed, m.mark())
		}
	}
}

func (w *world) publishBacklogs() {
	for _, q := range w.queues {
		if at := slices.IndexFunc(w.routes, func(r route) bool { return r.to == q }); at >= 0 {
			w.publish(slices.Repeat(w.routes[at:at+1], q.backlog), false)
		}
		// Dead letters arrive after their confirm.
		for deadline := time.Now().Add(patience); w.depth(q.name) < len(q.expected) && !q.is("stream"); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				w.t.Fatalf("%s did not get its backlog", q.name)
			}
		}
	}
}

// keepPublishing feeds each queue that has room, until stop is called.
func (w *world) keepPublishing() (stop func()) {
	routes := slices.DeleteFunc(slices.Clone(w.routes), func(r route) bool { return r.to.full })
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for !w.channel.IsClosed() && w.published < 2000 {
			select {
			case <-stopped:
				w.publish(routes, true)
				return
			case <-time.After(25 * time.Millisecond):
				w.publish(slices.DeleteFunc(slices.Clone(routes), w.staysQuiet), true)
			}
		}
	}()
	return func() {
		close(stopped)
		<-done
	}
}

func (w *world) staysQuiet(r route) bool {
	if r.to.quiet {
		q, _ := w.look(r.to.name)
		r.to.quiet = q.Consumers == 0
	}
	return r.to.quiet
}

// unblock undoes what steps can do to stop the engine's clients. RabbitMQ refuses both, and then there is nothing to undo.
func (w *world) unblock(steps []step) {
	for _, s := range steps {
		undo := map[string]string{"alarm": "alarm off", "queue pause": "queue resume " + s.subject()}[s.name]
		if undo != "" {
			var ignored strings.Builder
			arguments := []string{"-b", w.amqp, "--vhost", w.vhost, "--api", w.api}
			shell.Main(arguments, shell.Process{Stdin: strings.NewReader(undo), Stdout: &ignored, Stderr: &ignored})
		}
	}
}

// channelFor opens a channel on the connection that may use a queue. It returns nil if that has been closed.
func (w *world) channelFor(name string) *amqp.Channel {
	conn := w.conn
	if slices.ContainsFunc(w.queues, func(q *queue) bool { return q.name == name && q.exclusive }) {
		conn = w.worker
	}
	channel, _ := conn.Channel()
	return channel
}

// look returns a queue's counts. found is false if it is gone.
func (w *world) look(name string) (_ amqp.Queue, found bool) {
	channel := w.channelFor(name)
	if channel == nil {
		return amqp.Queue{}, false
	}
	defer func() { _ = channel.Close() }()
	q, err := channel.QueueDeclarePassive(name, false, false, false, false, nil)
	return q, err == nil
}

func (w *world) depth(name string) int {
	q, _ := w.look(name)
	return q.Messages
}

// drain takes all that a queue holds, once the shell's consumers have left it.
func (w *world) drain(name string) (taken []amqp.Delivery) {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		if q, _ := w.look(name); q.Consumers == 0 {
			break
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("%s still has a consumer", name)
		}
	}
	channel := w.channelFor(name)
	if channel == nil {
		return nil
	}
	defer func() { _ = channel.Close() }()
	// It does not consume, since that would delete an auto-delete queue before its last messages are back.
	for {
		d, found, _ := channel.Get(name, true)
		if !found {
			return taken
		}
		taken = append(taken, d)
	}
}

// readStream returns all that a stream holds. A stream cannot tell its length, so it reads up to a last message of its own.
func (w *world) readStream(name string) (read []amqp.Delivery) {
	channel := w.channelFor(name)
	defer func() { _ = channel.Close() }()
	check(w.t, channel.Qos(5000, 0, false))
	deliveries, err := channel.Consume(name, "", false, false, false, false, amqp.Table{"x-stream-offset": "first"})
	if err != nil {
		return nil
	}
	check(w.t, channel.Publish("", name, false, false, amqp.Publishing{Type: "last"}))
	for {
		select {
		case d := <-deliveries:
			if d.Type == "last" {
				return read
			}
			read = append(read, d)
		case <-time.After(patience):
			w.t.Fatalf("the stream %s did not end", name)
		}
	}
}
