package msgfile_test

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqp10/amqp10test"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/files/msgfile"
)

func order(subject, body string, application ...amqp10.Pair) amqp10.Message {
	sections := amqp10.Sections{
		Properties:  &amqp10.Properties{MessageID: amqp10.Ulong(7), Subject: subject},
		Application: append(amqp10.Map{{Key: amqp10.String("kind"), Value: amqp10.Symbol("new")}}, application...),
		Body:        amqp10.AppendData(nil, []byte(body)),
	}
	return amqp10.Message{
		Header:      amqp10.Header{Durable: true},
		Annotations: amqp10.Map{}.With("x-trace", amqp10.UUID{15: 1}),
		Bare:        sections.Append(nil),
	}
}

func lineOf(t *testing.T, m amqp10.Message) string {
	t.Helper()
	view, err := convert.From10(m)
	if err != nil {
		t.Fatal(err)
	}
	return string(msgfile.Append(nil, msgfile.Record{Message: view}))
}

func messageIn(line string) (*broker.Message, error) {
	record, err := msgfile.NewReader(strings.NewReader(line), "f").Next()
	return record.Message, err
}

func TestFormat2IsWrittenAndReadAsItWas(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-2.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	want := order("s", "hello")
	if line := lineOf(t, want); line != string(stored) {
		t.Errorf("the format has changed:\n%s", line)
	}
	if m, err := messageIn(string(stored)); err != nil || !reflect.DeepEqual(convert.To10(m), want) {
		t.Errorf("got %+v: %v", m, err)
	}
}

func TestAnyValueOfAMQP10SurvivesAFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		want := order("s", "", amqp10.Pair{Key: amqp10.String("any"), Value: amqp10test.Value(random, 2)})
		m, err := messageIn(lineOf(t, want))
		if err != nil {
			t.Fatal(err)
		}
		if got := convert.To10(m); !bytes.Equal(got.Append(nil), want.Append(nil)) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

func TestAnEditOfEitherHalfOfALineIsKeptOrRefused(t *testing.T) {
	line := lineOf(t, order("s", "hello"))
	bare := func(subject, body string) string { return base64.StdEncoding.EncodeToString(order(subject, body).Bare) }
	added := amqp10.Pair{Key: amqp10.String("n"), Value: amqp10.Long(1)}
	for _, c := range []struct {
		replace []string
		want    amqp10.Message
		refusal string
	}{
		{replace: []string{`"hello"`, `"bye"`}, want: order("s", "bye")},
		{replace: []string{`"headers":{`, `"headers":{"n":1,`}, want: order("s", "hello", added)},
		{replace: []string{bare("s", "hello"), bare("t", "bye")}, want: order("t", "bye")},
		{replace: []string{bare("s", "hello"), bare("t", "bye"), `"hello"`, `"bye"`}, want: order("t", "bye")},
		{replace: []string{bare("s", "hello"), bare("t", "bye"), `"hello"`, `"other"`}, refusal: "disagrees"},
		{replace: []string{`"headers":{`, `"headers":{"list":[1],`}, refusal: "cannot hold that value of the header list"},
		{replace: []string{bare("s", "hello"), "AAAA"}, refusal: "f:1: amqp10: bare:"},
		{replace: []string{`"annotations":"`, `"annotations":"AAAA`}, refusal: "amqp10: annotations:"},
		{replace: []string{`"bare"`, `"naked"`}, refusal: "no such field"},
	} {
		m, err := messageIn(strings.NewReplacer(c.replace...).Replace(line))
		if c.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%q: got %v, want %q", c.replace, err, c.refusal)
			}
		} else if err != nil || !reflect.DeepEqual(convert.To10(m), c.want) {
			t.Errorf("%q: got %+v: %v", c.replace, m, err)
		}
	}
}
