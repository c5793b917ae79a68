// These are the examples of docs/go.md. Edit the page, and then run: make docs

package gateway_test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway"
)

// startBroker starts a broker that lasts as long as the test, and returns it with its URL.
func startBroker(t *testing.T, options gateway.EngineOptions) (*gateway.Engine, string) {
	engine, err := gateway.NewEngine(options)
	failOn(t, err)
	t.Cleanup(func() { failOn(t, engine.Close()) })

	server, err := gateway.Serve(engine, gateway.ServeOptions{AMQP: "127.0.0.1:0"})
	failOn(t, err)
	t.Cleanup(func() { failOn(t, server.Close()) })
	return engine, server.AMQPURL()
}

func TestAMessageArrives(t *testing.T) {
	_, url := startBroker(t, gateway.EngineOptions{})
	_, channel := connectToJobs(t, url)

	publishJob(t, channel, amqp.Publishing{Body: []byte("hello")})
	wantJob(t, channel, "hello")
}

// The rest is an ordinary client.

func connectToJobs(t *testing.T, url string) (*amqp.Connection, *amqp.Channel) {
	conn, err := amqp.Dial(url)
	failOn(t, err)
	channel, err := conn.Channel()
	failOn(t, err)
	failOn(t, channel.Confirm(false))
	_, err = channel.QueueDeclare("jobs", true, false, false, false, nil)
	failOn(t, err)
	return conn, channel
}

func publishJob(t *testing.T, channel *amqp.Channel, job amqp.Publishing) {
	confirm, err := channel.PublishWithDeferredConfirm("", "jobs", false, false, job)
	failOn(t, err)
	if !confirm.Wait() {
		t.Fatal("the job was not confirmed")
	}
}

func wantJob(t *testing.T, channel *amqp.Channel, body string) {
	job, _, err := channel.Get("jobs", true)
	failOn(t, err)
	if string(job.Body) != body {
		t.Fatalf("got %q, want %q", job.Body, body)
	}
}

func failOn(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnOrderBecomesAJob(t *testing.T) {
	engine, url := startBroker(t, gateway.EngineOptions{})
	failOn(t, gateway.LoadDefinitions(engine, []byte(`{
		"queues": [{"name": "jobs"}],
		"bindings": [{"source": "amq.topic", "routing_key": "orders.#", "destination": "jobs", "destination_type": "queue"}]
	}`)))
	_, channel := connectToJobs(t, url)

	failOn(t, channel.Publish("amq.topic", "orders.new", false, false, amqp.Publishing{Body: []byte("order")}))
	wantJob(t, channel, "order")
}

func TestAJobExpires(t *testing.T) {
	engine, url := startBroker(t, gateway.EngineOptions{StopClock: true})
	_, channel := connectToJobs(t, url)
	publishJob(t, channel, amqp.Publishing{Body: []byte("urgent"), Expiration: "60000"})
	publishJob(t, channel, amqp.Publishing{Body: []byte("patient")})

	for left := time.Hour; left > 0; {
		left -= engine.Advance(left)
	}
	wantJob(t, channel, "patient")
}

func TestAPersistentJobOutlivesARestart(t *testing.T) {
	engine, url := startBroker(t, gateway.EngineOptions{})
	conn, channel := connectToJobs(t, url)
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	publishJob(t, channel, amqp.Publishing{Body: []byte("lost")})
	publishJob(t, channel, amqp.Publishing{Body: []byte("kept"), DeliveryMode: amqp.Persistent})

	engine.Restart()
	if reason := <-closed; reason.Code != amqp.ConnectionForced {
		t.Fatal(reason)
	}
	_, channel = connectToJobs(t, url)
	wantJob(t, channel, "kept")
}

func TestAJobWaitsOutAnAlarm(t *testing.T) {
	engine, url := startBroker(t, gateway.EngineOptions{})
	conn, channel := connectToJobs(t, url)
	blocked := conn.NotifyBlocked(make(chan amqp.Blocking, 2))

	engine.SetAlarm(true)
	failOn(t, channel.Publish("", "jobs", false, false, amqp.Publishing{Body: []byte("late")}))
	<-blocked
	engine.SetAlarm(false)
	wantJob(t, channel, "late")
}
