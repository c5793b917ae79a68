package event

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

func TestAnUnknownRateIsNotZero(t *testing.T) {
	for want, flow := range map[string]*broker.Flow{
		`{"rate_in":null,"rate_out":null}`: nil,
		`{"rate_in":0,"rate_out":2.5}`:     {Out: 2.5},
	} {
		if got, err := json.Marshal(RatesOf(flow)); err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func TestDeadLettersNameAQueueOnlyThroughTheDefaultExchange(t *testing.T) {
	key := "dead"
	for _, c := range []struct {
		letters DeadLetters
		name    string
		direct  bool
	}{
		{DeadLetters{Key: &key}, "dead", true},
		{DeadLetters{Exchange: "x", Key: &key}, "", false},
		{DeadLetters{}, "", false},
	} {
		if name, direct := c.letters.Queue(); name != c.name || direct != c.direct {
			t.Errorf("%+v gave %q, %t", c.letters, name, direct)
		}
	}
}

func TestAMessageIsDecodedByItsHeaders(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte("hello")) // A buffer takes everything.
	_ = w.Close()
	m := Message{Frame: frames.Frame{Headers: frames.Headers{{Name: "content-encoding", Value: "gzip"}}, Body: packed.Bytes()}}
	if got, err := m.Decode(); err != nil || string(got.Bytes) != "hello" {
		t.Errorf("got %q, %v", got.Bytes, err)
	}
	m.Frame.Body = packed.Bytes()[:12]
	if _, err := m.Decode(); err == nil {
		t.Error("a body that is cut short was decoded")
	}
}
