// Command service is the shop that the suite in the folder above tests. It answers requests for a price,
// and turns each order into two events. With -fault it misbehaves, to show how the suite fails.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var cents = map[string]int{"tea": 350, "pot": 2400, "cup": 800}

var errCancelled = errors.New("the broker has closed the connection, or deleted a queue of the shop")

type order struct {
	ID       string `json:"id,omitempty"`
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
	Total    int    `json:"total"`
	Error    string `json:"error,omitempty"`
}

type shop struct {
	*amqp.Channel
	fault string
}

func main() {
	url := flag.String("url", "amqp://guest:guest@localhost", "the broker")
	fault := flag.String("fault", "", "wrong-field, missing-event, duplicate, wrong-correlation-id or slow")
	flag.Parse()
	log.Fatal(run(*url, *fault))
}

func run(url, fault string) error {
	conn, err := amqp.Dial(url)
	if err != nil {
		return err
	}
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	s := shop{channel, fault}
	quotes, err := s.consume("shop.quotes")
	if err != nil {
		return err
	}
	orders, err := s.consume("shop.orders")
	if err != nil {
		return err
	}
	fmt.Println("open")
	for err == nil {
		select {
		case request, open := <-quotes:
			if !open {
				return errCancelled
			}
			err = s.quote(request)
		case placed, open := <-orders:
			if !open {
				return errCancelled
			}
			err = s.accept(placed)
		}
	}
	return err
}

func (s shop) consume(queue string) (<-chan amqp.Delivery, error) {
	if _, err := s.QueueDeclare(queue, true, false, false, false, nil); err != nil {
		return nil, err
	}
	return s.Consume(queue, "", false, false, false, false, nil)
}

func (s shop) price(body []byte) (o order) {
	if err := json.Unmarshal(body, &o); err != nil || cents[o.Item] == 0 {
		o.Error = "no such item"
	}
	o.Total = cents[o.Item] * o.Quantity
	if s.fault == "wrong-field" && o.Item == "pot" {
		o.Total++
	}
	return o
}

func (s shop) quote(request amqp.Delivery) error {
	switch s.fault {
	case "wrong-correlation-id":
		request.CorrelationId = "another"
	case "slow":
		time.Sleep(time.Minute)
	}
	if err := s.send("", request.ReplyTo, request.CorrelationId, s.price(request.Body)); err != nil {
		return err
	}
	return request.Ack(false)
}

func (s shop) accept(placed amqp.Delivery) error {
	events := []string{"shop.reserved", "shop.billed"}
	switch s.fault {
	case "missing-event":
		events = events[:1]
	case "duplicate":
		events = append(events, "shop.billed")
	}
	for _, key := range events {
		if err := s.send("amq.topic", key, "", s.price(placed.Body)); err != nil {
			return err
		}
	}
	return placed.Ack(false)
}

func (s shop) send(exchange, key, correlationID string, o order) error {
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return s.Publish(exchange, key, false, false, amqp.Publishing{ContentType: "application/json", CorrelationId: correlationID, Body: body})
}
