package amqp10_test

import (
	"bufio"
	"bytes"
	"reflect"
	"strings"
	"testing"

	. "stompsh/gateway/formats/amqp10"
)

// examples has each performative, with a value in every field that is kept.
func examples() []Performative {
	pairs, names := Map{{Symbol("k"), Binary("v")}}, []Symbol{"a", "b"}
	failure := &Error{Condition: NotFound, Description: "no queue", Info: pairs}
	terminus := Terminus{"/queues/q", 2, "link-detach", 5, true, pairs, names}
	modified := State{Kind: Modified, DeliveryFailed: true, UndeliverableHere: true, Annotations: pairs}
	n := Some[uint32](300)
	return []Performative{
		&Open{"me", "vhost:v", n, Some[uint16](63), 30000, names, names, pairs},
		&Open{},
		&Begin{Some[uint16](0), 1, 2, 3, n, names, names, pairs},
		&Attach{
			"link", 1, true, SendsSettled, SettlesSecond, &Source{terminus, "copy", pairs, modified, names}, &Target{Terminus: terminus},
			pairs, true, n, 1 << 40, names, names, pairs,
		},
		&Attach{Target: &Target{Terminus{Capabilities: names}, true}},
		&Flow{n, 1, 2, 3, Some[uint32](0), n, n, n, true, true, pairs},
		&Transfer{1, n, []byte("tag"), Some[uint32](0), true, true, Some[uint8](1), State{Kind: Accepted}, true, true, true},
		&Disposition{true, 1, n, true, State{Kind: Rejected, Error: failure}, true},
		&Disposition{State: modified},
		&Detach{1, true, failure},
		&End{failure},
		&Close{},
		&SASLMechanisms{names},
		&SASLInit{"PLAIN", []byte("\x00guest\x00secret"), "host"},
		&SASLChallenge{[]byte("?")},
		&SASLResponse{[]byte("secret")},
		&SASLOutcome{WrongLogin, []byte("!")},
	}
}

func readerOf(p []byte, maxSize uint32) *Reader {
	return &Reader{In: bufio.NewReader(bytes.NewReader(p)), Cutter: Cutter{MaxSize: maxSize}}
}

func TestPerformativesComeBackWhole(t *testing.T) {
	var w Writer
	for _, p := range examples() {
		w.Frame(7, p)
	}
	r := readerOf(append(w.Bytes, EmptyFrame...), 4096)
	for _, want := range examples() {
		got, err := r.Read()
		if err != nil || got.Channel != 7 || !reflect.DeepEqual(got.Performative, want) {
			t.Fatalf("%+v came back as %+v: %v", want, got.Performative, err)
		}
		if text := Text(Fields(want)); strings.Contains(text, "field-") || strings.Contains(text, "736563726574") {
			t.Errorf("%s has an unnamed field or a password: %s", want.Descriptor(), text)
		}
	}
	if got, err := r.Read(); err != nil || got.Performative != nil {
		t.Errorf("an empty frame came back as %+v: %v", got, err)
	}
}

func frameOf(body Value) []byte {
	encoded := Append(nil, body)
	return append([]byte{0, 0, 0, byte(8 + len(encoded)), 2, 0, 0, 0}, encoded...)
}

func TestFramesAsOthersMayWriteThem(t *testing.T) {
	attach := List{Symbol("link"), Uint(1), Bool(true), nil, nil, nil, nil, nil, nil, nil, nil, Symbol("one"), nil, nil, String("later")}
	got, err := readerOf(frameOf(Described{Symbol("amqp:attach:list"), attach}), 512).Read()
	want := &Attach{Name: "link", Handle: 1, IsReceiver: true, SenderMode: SendsMixed, OfferedCapabilities: []Symbol{"one"}}
	if err != nil || !reflect.DeepEqual(got.Performative, want) {
		t.Errorf("got %+v: %v", got.Performative, err)
	}
}

func TestBadFramesAreNamed(t *testing.T) {
	for want, frame := range map[string][]byte{
		"beyond the limit of 512":             []byte("\xff\xff\xff\xff\x02\x00\x00\x00"),
		"body starts at byte 4":               []byte("\x00\x00\x00\x08\x01\x00\x00\x00"),
		"unknown type 2":                      []byte("\x00\x00\x00\x08\x02\x02\x00\x00"),
		"the descriptor 9 is unknown":         frameOf(Described{Ulong(9), List{}}),
		"sasl-init cannot be the body":        frameOf(Described{Ulong(0x41), List{}}),
		"the handle of detach is missing":     frameOf(Described{Ulong(0x16), List{}}),
		"the handle of detach must be a uint": frameOf(Described{Ulong(0x16), List{String("1")}}),
		"the error of end must be":            frameOf(Described{Ulong(0x17), List{Described{Ulong(0x24), List{}}}}),
	} {
		if _, err := readerOf(frame, 512).Read(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMessageIsCutToFitFrames(t *testing.T) {
	for size := 400; size < 1600; size++ {
		message := bytes.Repeat([]byte("0123456789"), 160)[:size]
		var w Writer
		for head, tail := message[:size/2], message[size/2:]; len(tail) > 0; {
			head, tail = w.Transfer(0, &Transfer{DeliveryTag: []byte("t")}, head, tail, MinMaxFrameSize)
		}
		var joined []byte
		for r, more := readerOf(w.Bytes, MinMaxFrameSize), true; more; {
			f, err := r.Read()
			if err != nil {
				t.Fatalf("%d bytes: %v", size, err)
			}
			joined = append(joined, f.Payload...)
			more = f.Performative.(*Transfer).More
		}
		if !bytes.Equal(joined, message) {
			t.Fatalf("%d bytes came back as %d", size, len(joined))
		}
	}
}

func TestATransferAllocatesNothing(t *testing.T) {
	var w Writer
	cutter := Cutter{MaxSize: 512}
	transfer, body := &Transfer{Handle: 1000, DeliveryID: Some[uint32](1000), DeliveryTag: []byte("tag")}, []byte("body")
	allocations := testing.AllocsPerRun(100, func() {
		w.Bytes = w.Bytes[:0]
		w.Transfer(1, transfer, nil, body, 512)
		if _, _, err := cutter.Cut(w.Bytes); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("writing and reading a transfer allocates %v times", allocations)
	}
}

func FuzzCut(f *testing.F) {
	for _, p := range examples() {
		var w Writer
		w.Frame(1, p)
		f.Add(w.Bytes)
	}
	f.Fuzz(func(t *testing.T, p []byte) {
		frame, _, err := (&Cutter{MaxSize: 1 << 16}).Cut(p)
		if err != nil || frame.Performative == nil {
			return
		}
		var w Writer
		w.Frame(frame.Channel, frame.Performative)
		again, _, err := (&Cutter{MaxSize: 1 << 30}).Cut(w.Bytes)
		if err != nil || Text(Fields(again.Performative)) != Text(Fields(frame.Performative)) {
			t.Fatalf("%+v came back as %+v: %v", frame.Performative, again.Performative, err)
		}
	})
}
