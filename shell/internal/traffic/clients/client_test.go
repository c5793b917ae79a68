package clients

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/snapshot/ledger"
	"stompsh/shell/internal/text/secret"
)

// unattended returns a monitor whose shell never gets round to its work.
func unattended() *Monitor { return New(func(func(context.Context)) {}, nil) }

// converse plays a STOMP connection. Each frame starts with > if the client sends it, and otherwise with <.
func converse(m *Monitor, w *Watch, conversation ...string) {
	tap := m.Open(w, wiretap.STOMP, "127.0.0.1:1")
	for _, frame := range conversation {
		d := wiretap.ToClient
		if frame[0] == '>' {
			d = wiretap.ToBroker
		}
		tap.Bytes(d, []byte(frame[1:]+"\x00"))
	}
	tap.Closed(nil)
}

const (
	connect   = ">CONNECT\npasscode:a-long-s3cret\n\n"
	connected = "<CONNECTED\nversion:1.2\nserver:RabbitMQ/4.1.0\n\n"
)

func TestAMessageThatCrossesAnUnsubscribeMayBeSettled(t *testing.T) {
	m := unattended()
	converse(m, &Watch{}, connect, connected, ">SUBSCRIBE\nid:s\ndestination:/queue/q\nack:client\n\n", ">UNSUBSCRIBE\nid:s\n\n",
		"<MESSAGE\nsubscription:s\ndestination:/queue/q\nack:1\n\n", ">ACK\nid:1\n\n")
	if findings := m.Summary().Findings; len(findings) > 0 {
		t.Error(findings)
	}
}

func TestAnErrorThatQuotesASecretIsStillShown(t *testing.T) {
	var shown event.Frame
	keep := func(f event.Frame, _ event.Message) {
		if f.Name == "ERROR" {
			shown = f
		}
	}
	converse(unattended(), &Watch{OnFrame: keep}, connect, "<ERROR\n\na-long-s3cret is wrong")
	if body := string(shown.Content.Frame.Body); body != "*** is wrong" || shown.Size != len(body) {
		t.Errorf("got %q, with the size %d", body, shown.Size)
	}
}

func TestASecretInAnArrayOfTablesIsMasked(t *testing.T) {
	hop := broker.Table{{Name: "token", Value: broker.String("s3cret")}}
	if text := broker.Text(secret.WithoutNamed(broker.Table{{Name: "hops", Value: broker.Array{hop}}})); strings.Contains(text, "s3cret") {
		t.Error(text)
	}
}

func TestRoutesDoNotPileUpBehindABlockedTerminal(t *testing.T) {
	m := unattended()
	conversation := []string{connect, connected}
	for n := range maxRoutes {
		conversation = append(conversation, fmt.Sprintf(">SEND\ndestination:/topic/%d\n\n", n))
	}
	for range maxUnchecked/maxRoutes + 1 {
		converse(m, &Watch{}, conversation...)
	}
	if len(m.unchecked) != maxUnchecked {
		t.Errorf("%d routes are waiting", len(m.unchecked))
	}
}

func TestAFailureOfTheProxyIsCountedWhateverThePort(t *testing.T) {
	m := unattended()
	for _, peer := range []string{"127.0.0.1:1", "127.0.0.1:2"} {
		m.Open(&Watch{}, wiretap.STOMP, peer).Closed(fmt.Errorf("the handshake failed: read tcp %s: reset", peer))
	}
	if findings := m.Summary().Findings; len(findings) != 1 || findings[0].Count != 2 {
		t.Error(findings)
	}
}

func TestCommittedAcksDoNotCountTowardsAClientsLimit(t *testing.T) {
	m := unattended()
	conversation := []string{connect, connected, ">SUBSCRIBE\nid:s\ndestination:/queue/q\nack:client\n\n"}
	const idLength = 10_000
	for n := range maxClientBytes/idLength + 1 {
		id := fmt.Sprintf("%0*d", idLength, n)
		conversation = append(conversation, "<MESSAGE\nsubscription:s\ndestination:/queue/q\nack:"+id+"\n\n",
			">BEGIN\ntransaction:t\n\n", ">ACK\ntransaction:t\nid:"+id+"\n\n", ">COMMIT\ntransaction:t\n\n")
	}
	converse(m, &Watch{}, append(conversation, ">ACK\nid:unknown\n\n")...)
	if findings := m.Summary().Findings; len(findings) != 1 || findings[0].Code != finding.BadAck {
		t.Errorf("the last ACK should still be checked: %v", findings)
	}
}

func TestAMessageMayBeSettledAgainOnlyAfterAnAbort(t *testing.T) {
	for end, want := range map[string]int{"ABORT": 0, "COMMIT": 1} {
		m := unattended()
		converse(m, &Watch{}, connect, connected, ">SUBSCRIBE\nid:s\ndestination:/queue/q\nack:client\n\n",
			"<MESSAGE\nsubscription:s\ndestination:/queue/q\nack:1\n\n",
			">BEGIN\ntransaction:t\n\n", ">ACK\ntransaction:t\nid:1\n\n", ">"+end+"\ntransaction:t\n\n", ">ACK\nid:1\n\n")
		if findings := m.Summary().Findings; len(findings) != want {
			t.Errorf("after %s: %v", end, findings)
		}
	}
}

func TestAnUnboundQueueIsForgotten(t *testing.T) {
	c := client{made: ledger.New()}
	b := broker.Binding{Source: "x", Destination: "q", Key: "k"}
	c.bind(b)
	c.unbind(b)
	if len(c.made.Bindings()) != 0 || c.held != 0 {
		t.Errorf("%v is left, counted as %d bytes", c.made.Bindings(), c.held)
	}
}
