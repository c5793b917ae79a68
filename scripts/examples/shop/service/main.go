// Command service is the shop that the suite in the folder above tests. It takes orders over HTTP, turns each
// into two events, and answers requests for a price. With SHOP_FAULT it misbehaves, to show how the suite fails.
package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var cents = map[string]int{"tea": 350, "pot": 2400, "cup": 800}

// faults maps each value of SHOP_FAULT to the item that it concerns.
var faults = map[string]string{
	"wrong-field":          "pot",
	"missing-event":        "cup",
	"duplicate":            "tea",
	"takes-anything":       "anvil",
	"wrong-correlation-id": "tea",
	"no-answer":            "cup",
}

type order struct {
	ID       string    `json:"id,omitempty"`
	Placed   time.Time `json:"placed,omitzero"`
	Item     string    `json:"item"`
	Quantity int       `json:"quantity"`
	Total    int       `json:"total"`
	Error    string    `json:"error,omitempty"`
}

func (o order) suffers(fault string) bool {
	return os.Getenv("SHOP_FAULT") == fault && faults[fault] == o.Item
}

func (o order) priced() order {
	if cents[o.Item] == 0 && !o.suffers("takes-anything") {
		o.Error = "no such item"
	}
	o.Total = cents[o.Item] * o.Quantity
	if o.suffers("wrong-field") {
		o.Total++
	}
	return o
}

type shop struct {
	*amqp.Channel
	name string
}

func main() {
	name := flag.String("name", "shop", "what its queue and its routing keys start with")
	port := flag.String("port", "8080", "the loopback port for HTTP")
	flag.Parse()
	log.Fatal(run(*name, *port))
}

func run(name, port string) error {
	conn, err := amqp.Dial(cmp.Or(os.Getenv("AMQP_URL"), "amqp://localhost"))
	if err != nil {
		return err
	}
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	s := shop{channel, name}
	requests, err := s.consume(name + ".quotes")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	http.HandleFunc("POST /orders", s.takeOrder)
	go func() { log.Fatal(http.Serve(listener, nil)) }()
	fmt.Println("open")
	for request := range requests {
		if err := s.quote(request); err != nil {
			return err
		}
	}
	return errors.New("the broker has closed the connection, or deleted the shop's queue")
}

// consume declares a queue that goes when the shop does.
func (s shop) consume(queue string) (<-chan amqp.Delivery, error) {
	if _, err := s.QueueDeclare(queue, true, true, false, false, nil); err != nil {
		return nil, err
	}
	return s.Consume(queue, "", true, false, false, false, nil)
}

func (s shop) quote(request amqp.Delivery) error {
	var o order
	_ = json.Unmarshal(request.Body, &o) // What cannot be read names no item.
	switch {
	case o.suffers("wrong-correlation-id"):
		request.CorrelationId = "another"
	case o.suffers("no-answer"):
		log.Print("lost the price of ", o.Item)
		return nil
	}
	return s.send("", request.ReplyTo, request.CorrelationId, o.priced())
}

func (s shop) takeOrder(w http.ResponseWriter, r *http.Request) {
	var o order
	_ = json.NewDecoder(r.Body).Decode(&o) // What cannot be read names no item.
	if o = o.priced(); o.Error != "" {
		http.Error(w, o.Error, http.StatusUnprocessableEntity)
		return
	}
	o.ID, o.Placed = rand.Text(), time.Now()
	if err := s.announce(o); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusAccepted)
	_ = json.NewEncoder(w).Encode(o) // The customer may have left.
}

func (s shop) announce(o order) error {
	events := []string{"reserved", "billed"}
	switch {
	case o.suffers("missing-event"):
		events = events[:1]
	case o.suffers("duplicate"):
		events = append(events, "billed")
	}
	for _, event := range events {
		if err := s.send("amq.topic", s.name+"."+event, "", o); err != nil {
			return err
		}
	}
	return nil
}

func (s shop) send(exchange, key, correlationID string, o order) error {
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return s.Publish(exchange, key, false, false, amqp.Publishing{ContentType: "application/json", CorrelationId: correlationID, Body: body})
}
