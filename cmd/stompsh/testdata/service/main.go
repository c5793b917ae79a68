// Command service is the small service that a benchmark starts. It consumes a queue, and answers HTTP on the port that it is given.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	channel := must(must(amqp.Dial(os.Getenv("AMQP_URL"))).Channel())
	must(channel.QueueDeclare("jobs", true, false, false, false, nil))
	must(channel.Consume("jobs", "", true, false, false, false, nil))
	listener := must(net.Listen("tcp", "127.0.0.1:"+os.Args[1]))
	fmt.Println("ready")
	log.Fatal(http.Serve(listener, nil))
}
