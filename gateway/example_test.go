package gateway_test

import (
	"fmt"
	"log"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway"
)

// A test can start a broker of its own in a millisecond, on a free port.
func ExampleServe() {
	engine, err := gateway.NewEngine(gateway.EngineOptions{})
	if err != nil {
		log.Fatal(err)
	}
	server, err := gateway.Serve(engine, gateway.ServeOptions{AMQP: "127.0.0.1:0"})
	if err != nil {
		log.Fatal(err)
	}

	conn, _ := amqp.Dial(server.AMQPURL())
	channel, _ := conn.Channel()
	queue, _ := channel.QueueDeclare("greetings", true, false, false, false, nil)
	_ = channel.Publish("", queue.Name, false, false, amqp.Publishing{Body: []byte("hello")})
	message, _, _ := channel.Get(queue.Name, true)
	fmt.Println(string(message.Body))

	_ = conn.Close()
	_ = server.Close()
	_ = engine.Close()
	// Output: hello
}
