package server

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// observeGlobalPrefetch returns what an AMQP broker calls itself, and does under a global prefetch.
func observeGlobalPrefetch(t *testing.T, url string) (observed []string) {
	conn, err := amqp.Dial(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	observed = append(observed, fmt.Sprint(conn.Properties["product"], " ", conn.Properties["version"]))
	channel, _ := conn.Channel()
	filled := func(messages int) string {
		q, _ := channel.QueueDeclare("", false, false, true, false, nil)
		for range messages {
			_ = channel.Publish("", q.Name, false, false, amqp.Publishing{})
		}
		return q.Name
	}
	_ = channel.Qos(1, 0, true)
	_, gotten, _ := channel.Get(filled(1), false)
	shared := filled(0)
	a, _ := channel.Consume(shared, "A", false, false, false, false, nil)
	b, _ := channel.Consume(shared, "B", false, false, false, false, nil)
	turns := ""
	for range 6 {
		_ = channel.Publish("", shared, false, false, amqp.Publishing{})
	}
	for range 6 {
		var d amqp.Delivery
		select {
		case d = <-a:
		case d = <-b:
		}
		turns += d.ConsumerTag

		if len(turns) == 1 {
			_, gottenWhileFull, _ := channel.Get(filled(1), false)
			observed = append(observed, fmt.Sprint("get ", gotten, ", and with a full window ", gottenWhileFull))
		}
		_ = d.Ack(false)
	}
	return append(observed, turns)
}

func TestGlobalPrefetch(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{HTTP: "0"})
	if got := fmt.Sprint(observeGlobalPrefetch(t, s.AMQPURL())); got != "[RabbitMQ 4.2.5 get true, and with a full window true ABABAB]" {
		t.Error(got)
	}
}
