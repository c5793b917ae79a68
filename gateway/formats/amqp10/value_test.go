package amqp10_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	. "stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqp10/amqp10test"
)

func TestValuesKeepTheirTypes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		want := amqp10test.Value(r, 4)
		encoded := Append(nil, want)
		got, rest, err := Decode(append(encoded, "next"...))
		if err != nil || string(rest) != "next" || !reflect.DeepEqual(got, want) {
			t.Fatalf("%#v came back as %#v, before %q: %v", want, got, rest, err)
		}
		if _, _, err := Decode(encoded[:r.IntN(len(encoded))]); err == nil {
			t.Fatalf("a part of %#v was decoded", want)
		}
	}
}

func TestEncodingsAreTheStandards(t *testing.T) {
	for _, c := range []struct {
		value   Value
		encoded string
		// other is a longer encoding of the same value.
		other, text string
	}{
		{nil, "\x40", "\x40", "null"},
		{Bool(true), "\x41", "\x56\x01", "true"},
		{Uint(0), "\x43", "\x70\x00\x00\x00\x00", "0"},
		{Ulong(7), "\x53\x07", "\x80\x00\x00\x00\x00\x00\x00\x00\x07", "7"},
		{Int(-1), "\x54\xff", "\x71\xff\xff\xff\xff", "-1"},
		{Long(128), "\x81\x00\x00\x00\x00\x00\x00\x00\x80", "", "128"},
		{Double(1.5), "\x82\x3f\xf8\x00\x00\x00\x00\x00\x00", "", "1.5"},
		{Char('é'), "\x73\x00\x00\x00\xe9", "", "'é'"},
		{Timestamp(1001), "\x83\x00\x00\x00\x00\x00\x00\x03\xe9", "", "1970-01-01T00:00:01.001Z"},
		{UUID{15: 1}, "\x98" + strings.Repeat("\x00", 15) + "\x01", "", "00000000-0000-0000-0000-000000000001"},
		{Binary("a"), "\xa0\x01a", "\xb0\x00\x00\x00\x01a", "0x61"},
		{String("a\x1b"), "\xa1\x02a\x1b", "\xb1\x00\x00\x00\x02a\x1b", `"a\x1b"`},
		{Symbol("a\n"), "\xa3\x02a\n", "\xb3\x00\x00\x00\x02a\n", `"a\n"`},
		{List{}, "\x45", "\xc0\x01\x00", "[]"},
		{List{nil, Ubyte(1)}, "\xc0\x04\x02\x40\x50\x01", "\xd0\x00\x00\x00\x07\x00\x00\x00\x02\x40\x50\x01", "[null, 1]"},
		{Map{{Symbol("k"), Short(2)}}, "\xc1\x07\x02\xa3\x01k\x61\x00\x02", "", "{k: 2}"},
		{Array{Uint(1)}, "\xe0\x06\x01\x70\x00\x00\x00\x01", "\xe0\x03\x01\x52\x01", "[1]"},
		{Described{Ulong(0x27), List{Bool(true)}}, "\x00\x53\x27\xc0\x02\x01\x41", "", "modified{delivery-failed: true}"},
	} {
		if got := Append(nil, c.value); string(got) != c.encoded {
			t.Errorf("%#v is encoded as % x, want % x", c.value, got, c.encoded)
		}
		if got, _, err := Decode([]byte(c.other)); c.other != "" && !reflect.DeepEqual(got, c.value) {
			t.Errorf("% x is decoded as %#v, want %#v: %v", c.other, got, c.value, err)
		}
		if got := Text(c.value); got != c.text {
			t.Errorf("%#v reads %s, want %s", c.value, got, c.text)
		}
	}
}

func TestLimitsHoldBeforeAnythingIsAllocated(t *testing.T) {
	var deep Value
	for range MaxDepth + 1 {
		deep = List{deep}
	}
	for name, encoded := range map[string][]byte{
		"a long string":         []byte("\xb1\xff\xff\xff\xff"),
		"a long list":           []byte("\xd0\x00\x00\x00\x05\x00\x0f\xff\xff\x40"),
		"a long map":            []byte("\xd1\x00\x00\x00\x04\xff\xff\xff\xfe"),
		"a long array of nulls": []byte("\xf0\x00\x00\x00\x05\x00\x0f\xff\xff\x40"),
		"a long array of uints": []byte("\xf0\x00\x00\x00\x05\x00\x0f\xff\xff\x70"),
		"deep lists":            Append(nil, deep),
		"deep descriptors":      make([]byte, 1<<20),
		"many values":           Append(nil, make(List, MaxValues+1)),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := Decode(encoded)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > 64<<10 {
			t.Errorf("%s took %d bytes, with the error %v", name, allocated, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 40 {
		f.Add(Append(nil, amqp10test.Value(r, 3)))
	}
	f.Fuzz(func(t *testing.T, p []byte) {
		v, _, err := Decode(p)
		if err != nil {
			return
		}
		if strings.ContainsAny(Text(v), "\x1b\n\x00") {
			t.Fatalf("the text has a control character: %q", Text(v))
		}
		encoded := Append(nil, v)
		again, _, err := Decode(encoded)
		if err != nil || !bytes.Equal(Append(nil, again), encoded) {
			t.Fatalf("%#v came back as %#v: %v", v, again, err)
		}
	})
}
