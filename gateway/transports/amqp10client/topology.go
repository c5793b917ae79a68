package amqp10client

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// fields makes the body of a request, whose keys are strings.
type fields amqp10.Map

func (f fields) with(name string, v amqp10.Value) fields {
	return append(f, amqp10.Pair{Key: amqp10.String(name), Value: v})
}

func (f fields) withArguments(arguments broker.Table) amqp10.Map {
	return amqp10.Map(f.with("arguments", convert.TableTo10(arguments)))
}

func exchangePath(name string) string { return "/exchanges/" + amqp10.Escape(name) }

func checkQueueName(name string) error {
	if name == "" {
		return broker.Refuse(broker.NotFound, "no previously declared queue")
	}
	return broker.CheckShort("the queue name", name)
}

// queuePath refuses the names that RabbitMQ would take for a step in the path.
func queuePath(name string) (string, error) {
	if name == "." || name == ".." {
		return "", cannot("has no path on the management link for the queue '%s'", name)
	}
	return amqp10.QueueAddress(name), checkQueueName(name)
}

func (c *conn) DeclareExchange(ctx context.Context, e broker.Exchange) (bool, error) {
	if err := e.Check(); err != nil {
		return false, err
	}
	e.Name = broker.StoredName(e.Name)
	existed, err := c.Exists(ctx, broker.KindExchange, e.Name)
	if err != nil {
		return false, err
	}
	body := fields{}.with("type", amqp10.String(e.Type)).with("durable", amqp10.Bool(e.Durable)).
		with("auto_delete", amqp10.Bool(e.AutoDelete)).with("internal", amqp10.Bool(e.Internal))
	_, _, err = c.manager.request(ctx, "PUT", exchangePath(e.Name), body.withArguments(e.Arguments))
	return err == nil && !existed, err
}

// DeleteExchange leaves a condition to 0-9-1. The management link has none, and a look beforehand could miss a new binding.
func (c *conn) DeleteExchange(ctx context.Context, name string, only broker.Condition) (err error) {
	if err := broker.CheckShort("the exchange name", name); err != nil {
		return err
	}
	name = broker.StoredName(name)
	if only.IfUnused {
		_, err = beside(ctx, c, func(old remoteConn) (any, error) { return nil, old.DeleteExchange(ctx, name, only) })
	} else {
		_, _, err = c.manager.request(ctx, "DELETE", exchangePath(name), nil)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.publisher.forget(exchangePath(name))
	return err
}

// queueState is the management link's description of a queue.
type queueState struct {
	broker.QueueStatus
	kind         broker.QueueType
	isAutoDelete bool
	arguments    broker.Table
}

// readQueue does not count this connection's fetchers as consumers.
func (c *conn) readQueue(name string, answer amqp10.Value) (q queueState, _ error) {
	described, _ := answer.(amqp10.Map)
	ready, hasReady := amqp10.Integer(described.Get("message_count"))
	consumers, hasConsumers := amqp10.Integer(described.Get("consumer_count"))
	if !hasReady || !hasConsumers {
		return q, errors.New("the broker's description of the queue lacks its counts")
	}
	q.QueueStatus = broker.QueueStatus{Name: name, Ready: int(ready), Consumers: int(consumers)}
	kind, _ := amqp10.Name(described.Get("type"))
	q.kind = broker.QueueType(kind)
	q.isAutoDelete = described.Get("auto_delete") == amqp10.Bool(true)
	arguments, _ := described.Get("arguments").(amqp10.Map)
	q.arguments = convert.TableFrom10(arguments)
	c.mu.Lock()
	defer c.mu.Unlock()
	for r := range c.receivers {
		if r.queue == name && r.isOpen() && r.isUncounted() {
			q.Consumers = max(0, q.Consumers-1)
		}
	}
	return q, nil
}

// describe asks over 0-9-1 during an alarm, since taking messages is what ends one.
func (c *conn) describe(ctx context.Context, name string) (q queueState, _ error) {
	path, err := queuePath(name)
	if err != nil {
		return q, err
	}
	_, answer, err := c.manager.request(ctx, "GET", path, nil)
	switch {
	case errors.Is(err, errAlarm):
		return beside(ctx, c, func(old remoteConn) (q queueState, err error) {
			if q.QueueStatus, err = old.CheckQueue(ctx, name); err != nil {
				return q, err
			}
			q.isAutoDelete = old.IsAutoDelete(ctx, name)
			if q.kind, err = old.QueueType(ctx, name); q.kind == broker.Quorum {
				q.arguments = old.QuorumArguments(ctx, name)
			}
			return q, err
		})
	case err != nil:
		return q, err
	}
	return c.readQueue(name, answer)
}

func (c *conn) CheckQueue(ctx context.Context, name string) (broker.QueueStatus, error) {
	q, err := c.describe(ctx, broker.StoredName(name))
	return q.QueueStatus, err
}

// DeclareQueue makes up a name if there is none, since the management link does not. It is like those
// of RabbitMQ's STOMP plugin: only the broker may choose one that starts with amq.
func (c *conn) DeclareQueue(ctx context.Context, q broker.Queue) (none broker.QueueStatus, _ error) {
	if err := q.Check(); err != nil {
		return none, err
	}
	if q.Name = broker.StoredName(q.Name); q.Name == "" {
		q.Name = "stomp-subscription-" + rand.Text()
	}
	path, err := queuePath(q.Name)
	if err != nil {
		return none, err
	}
	body := fields{}.with("durable", amqp10.Bool(q.Durable)).with("exclusive", amqp10.Bool(q.Exclusive)).
		with("auto_delete", amqp10.Bool(q.AutoDelete))
	status, answer, err := c.manager.request(ctx, "PUT", path, body.withArguments(q.Arguments))
	if errors.Is(err, errAlarm) && !q.Exclusive {
		return beside(ctx, c, func(old remoteConn) (broker.QueueStatus, error) { return old.DeclareQueue(ctx, q) })
	}
	if err != nil {
		return none, err
	}
	made, err := c.readQueue(q.Name, answer)
	made.Created = status == "201"
	c.mu.Lock()
	defer c.mu.Unlock()
	if q.Exclusive && c.exclusive[q.Name] == nil {
		c.exclusive[q.Name] = map[string]broker.Binding{}
	}
	return made.QueueStatus, err
}

// DeleteQueue leaves a condition to 0-9-1. The management link has none, and a look beforehand could miss a message.
func (c *conn) DeleteQueue(ctx context.Context, name string, only broker.Condition) (count int, err error) {
	name = broker.StoredName(name)
	c.mu.Lock()
	isOwn := c.exclusive[name] != nil
	c.mu.Unlock()
	isConditional := only != broker.Condition{}
	if isConditional && isOwn {
		return 0, cannot("cannot make the deletion of an exclusive queue depend on a condition")
	}
	if !isConditional {
		count, err = c.remove(ctx, name, "")
	}
	if isConditional || errors.Is(err, errAlarm) && !isOwn {
		count, err = beside(ctx, c, func(old remoteConn) (int, error) { return old.DeleteQueue(ctx, name, only) })
	}
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.exclusive, name)
	c.publisher.forget(amqp10.QueueAddress(name))
	return count, nil
}

func (c *conn) PurgeQueue(ctx context.Context, name string) (int, error) {
	count, err := c.remove(ctx, broker.StoredName(name), "/messages")
	if errors.Is(err, errAlarm) {
		return beside(ctx, c, func(old remoteConn) (int, error) { return old.PurgeQueue(ctx, name) })
	}
	return count, err
}

// remove deletes a queue, or a part of it, and returns how many messages have gone.
func (c *conn) remove(ctx context.Context, queue, part string) (int, error) {
	path, err := queuePath(queue)
	if err != nil {
		return 0, err
	}
	_, answer, err := c.manager.request(ctx, "DELETE", path+part, nil)
	if err != nil {
		return 0, err
	}
	described, _ := answer.(amqp10.Map)
	count, isTold := amqp10.Integer(described.Get("message_count"))
	if !isTold {
		return 0, errors.New("the broker has done it, but does not say how many messages have gone")
	}
	return int(count), nil
}

func checkBinding(b broker.Binding) error {
	if err := b.Check(); err != nil || b.To == broker.KindExchange {
		return err
	}
	return checkQueueName(b.Destination)
}

func (c *conn) Bind(ctx context.Context, b broker.Binding) error {
	if err := checkBinding(b); err != nil {
		return err
	}
	destination := "destination_queue"
	if b.To == broker.KindExchange {
		destination = "destination_exchange"
	}
	// The arguments are sorted as 0-9-1 has the broker sort them, or the same binding could be there twice.
	body := fields{}.with("source", amqp10.String(broker.StoredName(b.Source))).
		with(destination, amqp10.String(broker.StoredName(b.Destination))).with("binding_key", amqp10.String(b.Key))
	if _, _, err := c.manager.request(ctx, "POST", "/bindings", body.withArguments(b.Arguments.Sorted())); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if bindings := c.exclusive[b.Destination]; bindings != nil && b.To != broker.KindExchange {
		bindings[b.ID()] = b
	}
	return nil
}

func (c *conn) Unbind(ctx context.Context, b broker.Binding) error {
	if err := checkBinding(b); err != nil {
		return err
	}
	path, err := c.locate(ctx, b)
	if err == nil && path != "" {
		_, _, err = c.manager.request(ctx, "DELETE", path, nil)
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.exclusive[b.Destination], b.ID())
	return nil
}

// locate returns the path of a binding, or "" if it is known not to exist. Only the broker can name one that has arguments.
func (c *conn) locate(ctx context.Context, b broker.Binding) (string, error) {
	if b.Source == "" || b.Destination == "" {
		return "", broker.Refuse(broker.AccessRefused, "operation not permitted on the default exchange")
	}
	destination := "dstq="
	if b.To == broker.KindExchange {
		destination = "dste="
	}
	ends := []string{
		"src=" + amqp10.Escape(broker.StoredName(b.Source)),
		destination + amqp10.Escape(broker.StoredName(b.Destination)),
		"key=" + amqp10.Escape(b.Key),
	}
	if len(b.Arguments) == 0 {
		return "/bindings/" + strings.Join(ends, ";") + ";args=", nil
	}
	_, answer, err := c.manager.request(ctx, "GET", "/bindings?"+strings.Join(ends, "&"), nil)
	wanted := convert.TableFrom10(convert.TableTo10(b.Arguments)).Sorted()
	listed, _ := answer.(amqp10.List)
	for _, item := range listed {
		binding, _ := item.(amqp10.Map)
		arguments, _ := binding.Get("arguments").(amqp10.Map)
		if broker.Equivalent(convert.TableFrom10(arguments).Sorted(), wanted) {
			location, _ := amqp10.Name(binding.Get("location"))
			return location, nil
		}
	}
	return "", err
}

// Exists attaches a sender. The management link cannot look at an exchange, and its look at a queue renews x-expires.
func (c *conn) Exists(ctx context.Context, kind broker.Kind, name string) (bool, error) {
	if name = broker.StoredName(name); name == "" {
		return kind == broker.KindExchange, nil
	}
	if err := broker.CheckShort("the name", name); err != nil {
		return false, err
	}
	address := amqp10.QueueAddress(name)
	if kind == broker.KindExchange {
		address = exchangePath(name)
	}
	_, err := c.manager.probe(ctx, address)
	switch code := broker.CodeOf(err); {
	case code == broker.NotFound:
		return !broker.IsMissing(err), nil
	case code == broker.AccessRefused && (kind == broker.KindQueue || strings.Contains(err.Error(), "internal exchange")):
		return true, nil // RabbitMQ looks for a queue before it checks the permission.
	case code != 0:
		return beside(ctx, c, func(old remoteConn) (bool, error) { return old.Exists(ctx, kind, name) })
	}
	return err == nil, err
}
