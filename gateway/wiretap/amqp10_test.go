package wiretap

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqpwire"
)

func frames10(channel uint16, performatives ...amqp10.Performative) string {
	var w amqp10.Writer
	for _, p := range performatives {
		w.Frame(channel, p)
	}
	return string(w.Bytes)
}

// transfer10 returns one frame, whose More and Aborted are as given.
func transfer10(channel uint16, t amqp10.Transfer, payload []byte) string {
	frame := append([]byte(frames10(channel, &t)), payload...)
	size := len(frame)
	copy(frame, []byte{byte(size >> 24), byte(size >> 16), byte(size >> 8), byte(size)})
	return string(frame)
}

func sender10(handle uint32, address string) *amqp10.Attach {
	return &amqp10.Attach{Name: address, Handle: handle, Target: &amqp10.Target{Terminus: amqp10.Terminus{Address: address}}}
}

func message10(p amqp10.Properties, value amqp10.Value) []byte {
	return (&amqp10.Sections{Properties: &p, Body: amqp10.AppendSection(nil, amqp10.DescribesValue, value)}).Append(nil)
}

func request10(method, path string, body amqp10.Value) string {
	return transfer10(0, amqp10.Transfer{Handle: 2}, message10(amqp10.Properties{MessageID: amqp10.String(path), Subject: method, To: path}, body))
}

func conversation10() string {
	pair := func(name string, v amqp10.Value) amqp10.Pair { return amqp10.Pair{Key: amqp10.String(name), Value: v} }
	split := amqp10.AppendData(nil, []byte("in two transfers"))
	return amqp10.SASLHeader + frames10(0, &amqp10.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00ann\x00s3cret")}) +
		amqp10.ProtocolHeader + amqp10.EmptyFrame +
		frames10(0, &amqp10.Open{ContainerID: "shop"}, &amqp10.Begin{}, sender10(0, "/queues/a"), sender10(1, "/queues/b"), sender10(2, "/management")) +
		transfer10(0, amqp10.Transfer{DeliveryID: amqp10.Some[uint32](7), More: true}, split[:9]) +
		transfer10(0, amqp10.Transfer{Handle: 1, More: true}, split[:9]) +
		transfer10(0, amqp10.Transfer{Settled: true}, split[9:]) +
		transfer10(0, amqp10.Transfer{Handle: 1, More: true, Aborted: true}, split[9:]) +
		transfer10(0, amqp10.Transfer{Handle: 1}, split) +
		request10("PUT", "/queues/a%2Fb", amqp10.Map{pair("exclusive", amqp10.Bool(true))}) +
		request10("POST", "/bindings", amqp10.Map{pair("source", amqp10.String("x")), pair("destination_exchange", amqp10.String("y"))}) +
		request10("DELETE", "/bindings/src=x;dstq=q;key=a.%2A;args=", nil) +
		frames10(0, &amqp10.Disposition{IsReceiver: true, State: amqp10.State{Kind: amqp10.Rejected, Error: amqp10.Fail("app:bad", "why")}})
}

var wanted10 = []string{
	`sasl-init [] {"mechanism":"PLAIN","user":"ann"}`, `{"container-id":"shop"}`, "begin", `"role":"sender"`, `"target":"/queues/b"`, "attach",
	`{"address":"/queues/a","handle":0,"delivery-id":7,"settled":true,"transfers":2} "in two transfers"`,
	`"aborted":true,"transfers":2} ""`,
	`{"address":"/queues/b","handle":1} "in two transfers"`,
	`queue.declare [] {"queue":"a/b","durable":true,"exclusive":true,`,
	`exchange.bind [] {"destination":"y","source":"x","routing-key":""`,
	`queue.unbind [] {"destination":"q","source":"x","routing-key":"a.*"`,
	`"state":"rejected","condition":"app:bad","description":"why"`,
}

// converse10 starts with a session that is channel 0 to the client and 5 to the broker, and with a management link.
func converse10(sink Sink) *Decoder {
	d := NewDecoder(AMQP, sink)
	answers := &amqp10.Attach{Name: "m", Handle: 3, IsReceiver: true, Source: &amqp10.Source{Terminus: amqp10.Terminus{Address: "/management"}}}
	d.Write(ToBroker, []byte(amqp10.ProtocolHeader+frames10(0, &amqp10.Begin{}, sender10(2, "/management"), answers)))
	answers.Handle, answers.IsReceiver = 9, false
	d.Write(ToClient, []byte(amqp10.ProtocolHeader+frames10(5, &amqp10.Begin{RemoteChannel: amqp10.Some[uint16](0)}, answers)))
	return d
}

func TestNoPasswordOrTokenIsInAFrameOfAMQP10(t *testing.T) {
	var got transcript
	d := converse10(&got)
	token := amqp10.Binary("s3cret")
	answer := func(path, text string) string {
		return transfer10(5, amqp10.Transfer{Handle: 9}, message10(amqp10.Properties{Subject: "403", CorrelationID: amqp10.String(path)}, amqp10.String(text)))
	}
	toTokens := message10(amqp10.Properties{To: "/auth/tokens"}, token)
	d.Write(ToBroker, []byte(frames10(0, &amqp10.SASLResponse{Response: token}, sender10(4, ""), sender10(5, "$cbs"))+
		request10("PUT", "/auth/tokens", token)+request10("PUT", "/auth/token", token)+request10("DELETE", "/queues/q", nil)+
		transfer10(0, amqp10.Transfer{Handle: 4}, toTokens)+
		transfer10(0, amqp10.Transfer{Handle: 5}, message10(amqp10.Properties{}, token))+
		transfer10(0, amqp10.Transfer{Handle: 99}, message10(amqp10.Properties{}, token))))
	d.Write(ToClient, []byte(frames10(0, &amqp10.SASLChallenge{Challenge: token}, &amqp10.SASLOutcome{AdditionalData: token})+
		answer("/auth/tokens", "s3cret has expired")+answer("/queues/q", "it is not yours")+
		frames10(5, &amqp10.End{Error: amqp10.Fail(amqp10.InternalError, "crashed on s3cret")})))
	text := strings.Join(got, "\n")
	if strings.Contains(text, "s3cret") || strings.Contains(text, "733363726574") {
		t.Errorf("the secret is in:\n%s", text)
	}
	for _, want := range []string{TokenRefresh, `"path":"/auth/token"`, `"status":403,"reason":"it is not yours"`, "amqp:internal-error"} {
		if !strings.Contains(text, want) {
			t.Errorf("%s is not in:\n%s", want, text)
		}
	}
}

func TestABrokersFramesHaveTheClientsChannelAndLink(t *testing.T) {
	var links []*Link
	d := converse10(FrameFunc(func(f *Frame) {
		if f.Channel != 0 {
			t.Errorf("%s is on channel %d", f.Name, f.Channel)
		}
		if f.Link != nil && f.Link.Name == "m" {
			links = append(links, f.Link)
		}
	}))
	d.Write(ToClient, []byte(frames10(5, &amqp10.Detach{Handle: 9})))
	if len(links) != 3 || len(slices.Compact(links)) != 1 {
		t.Errorf("the two attaches and the detach have the links %v", links)
	}
}

func TestABrokerThatWantsAnotherProtocolSaysWhich(t *testing.T) {
	for header, want := range map[string]string{amqp10.SASLHeader: "1.0 with SASL", amqpwire.ProtocolHeader: "0-9-1"} {
		var got transcript
		d := NewDecoder(AMQP, &got)
		d.Write(ToBroker, []byte(amqp10.ProtocolHeader))
		d.Write(ToClient, []byte(header))
		if len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func connectionOf(d *Decoder) *amqp10Connection { return d.streams[ToBroker].(*amqpStream).version10 }

func TestUnfinishedMessagesShareOneLimit(t *testing.T) {
	var sizes, kept []int
	d := converse10(FrameFunc(func(f *Frame) {
		if f.Name == "transfer" {
			sizes, kept = append(sizes, f.Size), append(kept, len(f.Encoded))
		}
	}))
	d.Write(ToBroker, []byte(frames10(0, sender10(0, "/queues/a"), sender10(1, "/queues/b"))))
	piece := make([]byte, MaxBody/3)
	for _, more := range []bool{true, true, false} {
		for handle := range uint32(2) {
			d.Write(ToBroker, []byte(transfer10(0, amqp10.Transfer{Handle: handle, More: more}, piece)))
			if held := connectionOf(d).kept[ToBroker]; held > MaxBody {
				t.Fatalf("%d bytes are held", held)
			}
		}
	}
	whole := 3 * len(piece)
	if !slices.Equal(sizes, []int{whole, whole}) || !slices.Equal(kept, []int{whole, 0}) || connectionOf(d).kept[ToBroker] != 0 {
		t.Errorf("the sizes were %v, of which %v were kept", sizes, kept)
	}
}

func TestLinksCountTowardsTheLimitOnlyWhileTheyLast(t *testing.T) {
	var got transcript
	d := converse10(&got)
	before := connectionOf(d).linkBytes
	dynamic := sender10(0, "")
	d.Write(ToBroker, []byte(frames10(1, &amqp10.Begin{}, dynamic, sender10(1, "/queues/unanswered"))))
	dynamic.IsReceiver, dynamic.Target.Address = true, "/queues/chosen"
	d.Write(ToClient, []byte(frames10(6, &amqp10.Begin{RemoteChannel: amqp10.Some[uint16](1)}, dynamic, &amqp10.Detach{}, &amqp10.End{})))
	d.Write(ToBroker, []byte(frames10(1, &amqp10.End{})))
	if after := connectionOf(d).linkBytes; after != before {
		t.Errorf("%d bytes are counted, want %d", after, before)
	}
	for n := range uint32(maxLinkBytes >> 20) {
		d.Write(ToBroker, []byte(frames10(0, sender10(10+n, strings.Repeat(string(rune('a'+n)), 1<<20)))))
	}
	if last := got[len(got)-1]; !strings.Contains(last, "sessions and links take more than") {
		t.Errorf("the last was %.100s", last)
	}
}

// FuzzBothDirections differs from FuzzDecoder in that the broker's frames meet the client's sessions and links.
func FuzzBothDirections(f *testing.F) {
	_, sent, _ := strings.Cut(conversation10(), amqp10.EmptyFrame)
	f.Add([]byte(sent), []byte(transfer10(5, amqp10.Transfer{Handle: 9}, message10(amqp10.Properties{Subject: "200"}, amqp10.Map{}))+
		frames10(5, sender10(1, "/queues/b"), &amqp10.Detach{Handle: 9}, &amqp10.End{})), uint8(20))
	f.Fuzz(func(t *testing.T, sent, answered []byte, size uint8) {
		d := converse10(&transcript{})
		c := connectionOf(d)
		before := slices.Concat(sent, answered)
		rest := [2][]byte{sent, answered}
		for len(rest[0])+len(rest[1]) > 0 {
			for direction, p := range rest {
				n := min(len(p), 1+int(size))
				d.Write(Direction(direction), p[:n])
				rest[direction] = p[n:]
			}
		}
		if c.linkBytes < 0 || min(c.kept[0], c.kept[1]) < 0 || !bytes.Equal(before, slices.Concat(sent, answered)) {
			t.Fatalf("%d bytes of links and %v of messages are counted, or the input has changed", c.linkBytes, c.kept)
		}
	})
}
