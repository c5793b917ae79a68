package body_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqp10/amqp10test"
	"stompsh/shell/internal/message/body"
)

var footer = amqp10.AppendSection(nil, amqp10.DescribesFooter, amqp10.Map{{Key: amqp10.Symbol("x-sum"), Value: amqp10.Uint(1)}})

func valueBody(v amqp10.Value) body.Body {
	return body.Body{Bytes: append(amqp10.AppendSection(nil, amqp10.DescribesValue, v), footer...), Type: "amqp-1.0"}
}

func order(quantity, state amqp10.Value) amqp10.Value {
	return amqp10.Map{
		{Key: amqp10.Symbol("id"), Value: amqp10.UUID{15: 1}},
		{Key: amqp10.String("items"), Value: amqp10.List{quantity}},
		{Key: amqp10.String("state"), Value: state},
	}
}

func TestBodiesOfAMQP10AreReadable(t *testing.T) {
	sequence := amqp10.AppendSection(nil, amqp10.DescribesSequence, amqp10.List{amqp10.Int(1)})
	for want, b := range map[string]body.Body{
		`{"n": 1}`:             valueBody(amqp10.String(`{"n": 1}`)),
		"\xff":                 valueBody(amqp10.Binary("\xff")),
		"18446744073709551615": valueBody(amqp10.Ulong(1<<64 - 1)),
		"[1,1]":                {Bytes: bytes.Repeat(sequence, 2), Type: "amqp-1.0"},
		`{"id":"00000000-0000-0000-0000-000000000001","items":[2],"state":"new"}`: valueBody(order(amqp10.Ubyte(2), amqp10.Symbol("new"))),
	} {
		if got, err := (body.Codec{}).Decode(b); err != nil || string(got.Bytes) != want || got.From != "AMQP 1.0" {
			t.Errorf("got %q from %q, want %q: %v", got.Bytes, got.From, want, err)
		}
	}
	if got, err := (body.Codec{}).Decode(body.Body{Bytes: []byte("plain"), Type: "amqp-1.0"}); err == nil || string(got.Bytes) != "plain" {
		t.Errorf("a body that only claims the type gives %q: %v", got.Bytes, err)
	}
}

func TestEveryValueOfAMQP10IsJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		if text := body.AppendAMQP10AsJSON(nil, amqp10test.Value(r, 3)); !json.Valid(text) {
			t.Fatalf("%s is not JSON", text)
		}
	}
}

func TestAnEditKeepsTheTypesOfAMQP10(t *testing.T) {
	was := valueBody(order(amqp10.Ubyte(2), amqp10.Symbol("new")))
	changes := []body.Change{{Path: []string{"items", "0"}, Value: "3"}, {Path: []string{"state"}, Value: "paid"}}
	got, err := body.Codec{}.Edit(was, changes)
	if want := valueBody(order(amqp10.Ubyte(3), amqp10.Symbol("paid"))).Bytes; err != nil || !bytes.Equal(got, want) {
		t.Errorf("got % x, want % x: %v", got, want, err)
	}
	_, err = body.Codec{}.Edit(was, []body.Change{{Path: []string{"items", "0"}, Value: "300"}})
	if err == nil || !strings.Contains(err.Error(), "does not fit the ubyte") {
		t.Errorf("a number that is too large gives %v", err)
	}
	got, err = body.Codec{}.Edit(valueBody(amqp10.String(`{"n": 1}`)), []body.Change{{Path: []string{"n"}, Value: "2"}})
	if want := valueBody(amqp10.String(`{"n": 2}`)).Bytes; err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %q, want %q: %v", got, want, err)
	}
}
