package wiretap

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqpwire"
)

// transcript is a Sink that writes a line for all that it is told.
type transcript []string

func (t *transcript) Frame(f *Frame) {
	if f.Name != HeartBeat {
		f.Message() // It must not panic, whatever the properties are.
		f.Redelivered()
		*t = append(*t, fmt.Sprintf("%s %v %s %q %v", f.Name, f.Headers(), broker.Text(f.Fields()), f.Content(), f.Miscounted))
	}
}
func (t *transcript) BadText(Direction)                  { *t = append(*t, "bad text") }
func (t *transcript) Undecodable(_ Direction, why error) { *t = append(*t, why.Error()) }

func decode(protocol Protocol, d Direction, pieces ...[]byte) (t transcript) {
	decoder := NewDecoder(protocol, &t)
	for _, piece := range pieces {
		decoder.Write(d, piece)
	}
	return t
}

func split(random *rand.Rand, p []byte, most int) (pieces [][]byte) {
	for len(p) > 0 {
		n := min(len(p), 1+random.IntN(most))
		pieces = append(pieces, p[:n])
		p = p[n:]
	}
	return pieces
}

func maskedFrame(first byte, payload string) string {
	frame := []byte{first, 0x80 | byte(len(payload)), 1, 2, 3, 4}
	for i := range len(payload) {
		frame = append(frame, payload[i]^byte(1+i%4))
	}
	return string(frame)
}

type sample struct {
	protocol Protocol
	bytes    string
	want     []string
}

func samples() []sample {
	publish := amqpwire.Buffer(amqpwire.ProtocolHeader).Method(1, amqpwire.BasicPublish, func(b amqpwire.Buffer) amqpwire.Buffer {
		return b.Short(0).ShortString("x").ShortString("k").Flags()
	})
	publish = publish.Content(1, &broker.Message{Body: []byte("in several frames")}, 16)

	// The second message refers back into the first.
	var compressed bytes.Buffer
	deflater, _ := flate.NewWriter(&compressed, flate.BestCompression)
	deflated := ""
	for range 2 {
		_, _ = io.WriteString(deflater, "SEND\ndestination:/queue/squeezed\n\nhi\x00")
		_ = deflater.Flush()
		deflated += maskedFrame(0xc1, strings.TrimSuffix(compressed.String(), "\x00\x00\xff\xff"))
		compressed.Reset()
	}
	const upgrade = "GET /ws HTTP/1.1\r\nHost: h\r\nUpgrade: websocket\r\n\r\n"
	return []sample{
		{STOMP, "\nSEND\r\na:b\\cc\r\ncontent-length:3\r\n\r\nx\x00y\x00\nSEND\ncontent-length:1\n\né\x00SEND\n\n\x00SEND\n\n\x00",
			[]string{`{a b:c}`, `"é" true`, `SEND []`, `SEND []`}},
		{STOMP, "SEND\nxml\\clang:en\n\n\x00", []string{`{xml:lang en}`}},
		{STOMP, "\x16\x03\x01 TLS", []string{"not STOMP"}},
		{AMQP, string(publish), []string{`basic.publish [] {"exchange":"x","routing-key":"k"} "in several frames"`}},
		{AMQP, conversation10(), wanted10},
		{WebSocket, upgrade + maskedFrame(0x82, amqp10.ProtocolHeader) + maskedFrame(0x82, frames10(0, &amqp10.Close{})), []string{"http.request", "close"}},
		{AMQP, "AMQP\x01\x01\x00\x0a", []string{"not AMQP 0-9-1 or 1.0"}},
		{WebSocket, upgrade + maskedFrame(0x01, "SEND\n") + maskedFrame(0x89, "") + maskedFrame(0x80, "\n\xff\x00") + maskedFrame(0x88, "\x03\xe8ok"),
			[]string{"http.request", `"\xff"`, "bad text", `{"code":1000,"reason":"ok"}`}},
		{WebSocket, upgrade + maskedFrame(0x81, `["SEND\n\none\u0000","SEND\n\ntwo\u0000"]`), []string{"http.request", `"one"`, `"two"`}},
		{WebSocket, upgrade + deflated, []string{"http.request", "squeezed", "squeezed"}},
	}
}

func TestFramesAreTheSameHoweverTheBytesAreSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, s := range samples() {
		whole := decode(s.protocol, ToBroker, []byte(s.bytes))
		if !slices.EqualFunc(whole, s.want, strings.Contains) {
			t.Fatalf("got %q, want %q", whole, s.want)
		}
		for most := 1; most < 60; most++ {
			if got := decode(s.protocol, ToBroker, split(random, []byte(s.bytes), most)...); !slices.Equal(got, whole) {
				t.Fatalf("in pieces of up to %d: got %q, want %q", most, got, whole)
			}
		}
	}
}

func FuzzDecoder(f *testing.F) {
	protocols := []Protocol{AMQP, STOMP, WebSocket}
	for _, s := range samples() {
		which := uint8(slices.Index(protocols, s.protocol))
		f.Add(which, true, []byte(s.bytes), uint8(3))
		answer := strings.Replace(strings.TrimPrefix(s.bytes, amqpwire.ProtocolHeader), "GET /ws HTTP/1.1", "HTTP/1.1 101 OK", 1)
		f.Add(which, false, []byte(answer), uint8(3))
	}
	f.Fuzz(func(t *testing.T, which uint8, toBroker bool, p []byte, size uint8) {
		protocol, d := protocols[int(which)%len(protocols)], ToClient
		if toBroker {
			d = ToBroker
		}
		before := bytes.Clone(p)
		whole := decode(protocol, d, p)
		pieces := decode(protocol, d, slices.Collect(slices.Chunk(p, 1+int(size)))...)
		if !slices.Equal(whole, pieces) || !bytes.Equal(before, p) {
			t.Fatalf("whole %q, in pieces %q", whole, pieces)
		}
	})
}

// quietTap decodes, so that a decoder which changed the bytes would be caught.
type quietTap struct{ decoders [2]*Decoder }

func (quietTap) Listening(Direction, bool)     {}
func (t quietTap) Bytes(d Direction, p []byte) { t.decoders[d].Write(d, p) }
func (quietTap) Ended(Direction)               {}
func (quietTap) Closed(error)                  {}

// throughProxy returns the two ends of a connection that passes through a new proxy.
func throughProxy(t *testing.T, protocol Protocol) (p *Proxy, client, server net.Conn) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	open := func(string) Tap {
		return quietTap{[2]*Decoder{NewDecoder(protocol, &transcript{}), NewDecoder(protocol, &transcript{})}}
	}
	p, err = NewProxy(ProxyOptions{Listen: "0", Broker: l.Addr().String(), Open: open})
	if err != nil {
		t.Fatal(err)
	}
	client, err = net.Dial("tcp", p.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	server, err = l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(client.Close(), server.Close(), p.Close()) })
	return p, client, server
}

func TestBytesAndHalfClosesPassUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, s := range samples() {
		noise := make([]byte, 100_000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		sent := append([]byte(s.bytes), noise...)
		_, client, server := throughProxy(t, s.protocol)
		// The second direction starts only after the first has been closed.
		for _, ends := range [][2]net.Conn{{client, server}, {server, client}} {
			pieces := slices.Concat(split(random, sent[:len(s.bytes)], 9), split(random, noise, 9000))
			go func() {
				for _, piece := range pieces {
					_, _ = ends[0].Write(piece)
				}
				_ = closeWrite(ends[0])
			}()
			if got, err := io.ReadAll(ends[1]); err != nil || !bytes.Equal(got, sent) {
				t.Fatalf("%s: %d of %d bytes came: %v", s.protocol, len(got), len(sent), err)
			}
		}
	}
}

func TestAStallLosesNothingAndACutEndsBothSides(t *testing.T) {
	p, client, server := throughProxy(t, STOMP)
	p.Stall()
	_, _ = io.WriteString(client, "held")
	p.Resume()
	got := make([]byte, 4)
	if _, err := io.ReadFull(server, got); err != nil || string(got) != "held" {
		t.Fatalf("%q, %v", got, err)
	}
	p.Stall()
	_, _ = io.WriteString(client, "lost")
	if n := p.Cut(); n != 1 {
		t.Fatalf("%d connections were cut", n)
	}
	for _, end := range []net.Conn{client, server} {
		if rest, _ := io.ReadAll(end); len(rest) > 0 {
			t.Errorf("%q passed a stall", rest)
		}
	}
}

func TestResumeReleasesWhatADelayHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Proxy{resumed: make(chan struct{})}
		p.Delay(time.Hour)
		time.AfterFunc(time.Second, p.Resume)
		began := time.Now()
		p.hold(context.Background())
		if held := time.Since(began); held != time.Second {
			t.Errorf("it was held for %v", held)
		}
	})
}
