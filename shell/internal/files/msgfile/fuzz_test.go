package msgfile

import (
	"bytes"
	"reflect"
	"testing"

	"stompsh/gateway/broker"
)

// FuzzRead checks that a message which is read from any kind of file can be written, and read back unchanged.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		formatOne,
		`{"stompsh":2,"body":"a","amqp10":{"bare":"AFN1oAFh"}}`,
		formatOne[:len(formatOne)-9] + "\x00\x00",
		`{"stompsh":1,"time":"2024-01-02T03:04:05.6+01:00","headers":{"n":1.5,"t":{"table":{"a":[null]}}},"body_base64":"AA=="}`,
		`{"type":"message","headers":{"destination":"/exchange/x/k","priority":"3"},"typed_headers":{"x-death":[{"time":60}]},"body":"hi"}`,
		"{\n" + `"Headers":{"a":[1]},"Priority":1,"XRabtapReceivedTimestamp":"2023-11-14T22:13:20Z","RoutingKey":"k","Body":"aGk="` + "\n}\n",
		`[{"payload_bytes":2,"routing_key":"k","payload":"aGk=","payload_encoding":"base64","properties":{"delivery_mode":2,"headers":[]}}]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		records, _, _ := readAll(text) // The messages before a mistake count too.
		for _, record := range records {
			// Lines are compared, since a header may be NaN.
			line := Append(nil, record)
			again, cutAt, err := readAll(string(line))
			if err != nil || cutAt != 0 || len(again) != 1 {
				t.Fatalf("%s gave %d records, %v", line, len(again), err)
			}
			if second := Append(nil, again[0]); !bytes.Equal(second, line) {
				t.Errorf("%s came back as %s", line, second)
			}
		}
	})
}

// FuzzWrite checks that any bytes survive a message file, wherever in a message they stand.
func FuzzWrite(f *testing.F) {
	f.Add("key", "name", []byte("body"))
	f.Add("\xff\"", "base64:a", []byte("\x00\u202e"))
	f.Fuzz(func(t *testing.T, text, name string, body []byte) {
		m := &broker.Message{Exchange: text, RoutingKey: text, Body: body}
		m.CorrelationID = text
		m.Headers = broker.Table{{Name: name, Value: broker.Array{broker.String(body), broker.Table{{Name: name, Value: broker.Void{}}}}}}
		if m.Check() != nil {
			return
		}
		line := Append(nil, Record{Message: m})
		records, _, err := readAll(string(line))
		if err != nil || len(records) != 1 {
			t.Fatalf("%s gave %d records, %v", line, len(records), err)
		}
		got := records[0]
		sameAddress := got.Exchange == text && got.RoutingKey == text
		if !sameAddress || !bytes.Equal(got.Body, body) || !reflect.DeepEqual(got.Properties, m.Properties) {
			t.Errorf("%s came back as %+v", line, got.Message)
		}
	})
}
