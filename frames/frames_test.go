package frames_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"stompsh/frames"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	os.Exit(m.Run())
}

func reader(wire io.Reader, v frames.Version) *frames.Reader {
	r := frames.NewReader(wire)
	r.Version = v
	return r
}

func describe(f frames.Frame) string { return fmt.Sprintf("%s %q %q", f.Command, f.Headers, f.Body) }

func TestRead(t *testing.T) {
	for _, c := range []struct {
		name       string
		version    frames.Version
		wire, want string
	}{
		{"CRLF", frames.V12, "SEND\r\na:b\r\n\r\nx\r\ny\x00", `SEND [{"a" "b"}] "x\r\ny"`},
		{"escapes", frames.V12, "SEND\na\\cb:\\r\\n\\\\\n\n\x00", `SEND [{"a:b" "\r\n\\"}] ""`},
		{"1.0 has no escapes and trims", frames.V10, "SEND\np:  C:\\temp \n\n\x00", `SEND [{"p" "C:\\temp "}] ""`},
		{"1.2 keeps spaces", frames.V12, "SEND\np: x\n\n\x00", `SEND [{"p" " x"}] ""`},
		{"CONNECT has no escapes", frames.V12, "CONNECT\nlogin:a\\c:b\n\n\x00", `CONNECT [{"login" "a\\c:b"}] ""`},
		{"repeats", frames.V11, "SEND\na:1\na:2\n\n\x00", `SEND [{"a" "1"} {"a" "2"}] ""`},
		{"binary", frames.V12, "SEND\ncontent-length:3\n\na\x00b\x00", `SEND [{"content-length" "3"}] "a\x00b"`},
		{"heart-beats first", frames.V12, "\n\r\n\x00\nACK\n\n\x00", `ACK [] ""`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, err := reader(iotest.OneByteReader(strings.NewReader(c.wire)), c.version).Read()
			if got := describe(f); err != nil || got != c.want {
				t.Fatalf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestReadErrors(t *testing.T) {
	for wire, want := range map[string]error{
		"\n":                                  io.EOF,
		"SEND\na:b":                           io.ErrUnexpectedEOF,
		"SEND\n\nbody":                        io.ErrUnexpectedEOF,
		"SEND\nnocolon\n\n\x00":               frames.ErrMalformed,
		"SEND\na:\\t\n\n\x00":                 frames.ErrMalformed,
		"SEND\na:b\\\n\n\x00":                 frames.ErrMalformed,
		"SEND\na:b\rc\n\n\x00":                frames.ErrMalformed,
		"SEND\na:b\x00\n":                     frames.ErrMalformed,
		"SEND\ncontent-length:-1\n\n\x00":     frames.ErrMalformed,
		"SEND\ncontent-length:1\n\nab\x00":    frames.ErrMalformed,
		"SEND\ncontent-length:9999999999\n\n": frames.ErrTooLarge,
	} {
		if _, err := reader(strings.NewReader(wire), frames.V12).Read(); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", wire, err, want)
		}
	}
}

func TestLimitCountsEveryByte(t *testing.T) {
	for _, wire := range []string{"SEND\n\nbody\x00", "SEND\ncontent-length:4\n\nbody\x00", "SEND\na:b\n\n\x00"} {
		for limit, want := range map[int]error{len(wire): nil, len(wire) - 1: frames.ErrTooLarge} {
			r := reader(strings.NewReader(wire), frames.V12)
			r.MaxSize = limit
			if _, err := r.Read(); !errors.Is(err, want) {
				t.Errorf("%q under a limit of %d: got %v, want %v", wire, limit, err, want)
			}
		}
	}
}

func TestContentLengthAloneReservesLittle(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := reader(strings.NewReader("SEND\ncontent-length:4000000\n\n"), frames.V12).Read()
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || took > 1<<20 {
		t.Fatalf("took %d bytes, error %v", took, err)
	}
}

func TestSteadyStreamDoesNotAllocate(t *testing.T) {
	r := reader(strings.NewReader(strings.Repeat("SEND\ndestination:/queue/a\n\nbody\x00", 200)), frames.V12)
	var f frames.Frame
	var out []byte
	allocs := testing.AllocsPerRun(100, func() {
		err := r.ReadInto(&f)
		if err == nil {
			out, err = frames.Append(out[:0], f, frames.V12)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Fatalf("%v allocations a frame", allocs)
	}
}

func TestAppendRefusesWhatWouldChangeTheFrame(t *testing.T) {
	for _, c := range []struct {
		version frames.Version
		command frames.Command
		header  frames.Header
	}{
		{frames.V10, frames.Send, frames.Header{Name: "a", Value: "x\ndestination:y"}},
		{frames.V10, frames.Send, frames.Header{Name: "a:b"}},
		{frames.V11, frames.Send, frames.Header{Name: "a", Value: "\r"}},
		{frames.V12, frames.Send, frames.Header{Name: "a", Value: "\x00"}},
		{frames.V12, frames.Connect, frames.Header{Name: "login", Value: "\n"}},
		{frames.V12, frames.Send, frames.Header{Name: "content-length", Value: "1"}},
	} {
		f := frames.Frame{Command: c.command, Headers: frames.Headers{c.header}}
		out, err := frames.Append([]byte("kept"), f, c.version)
		if !errors.Is(err, frames.ErrMalformed) || string(out) != "kept" {
			t.Errorf("%v: got %q, %v", c, out, err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("acn\\:\n\r é")))
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.SampledFrom([]frames.Version{frames.V10, frames.V11, frames.V12}).Draw(t, "version")
		want := frames.Frame{Command: frames.Send, Body: rapid.SliceOf(rapid.Byte()).Draw(t, "body")}
		for range rapid.IntRange(0, 5).Draw(t, "headers") {
			h := frames.Header{Name: text.Draw(t, "name"), Value: text.Draw(t, "value")}
			if v == frames.V12 || v.CanCarry(want.Command, h) && !strings.HasPrefix(h.Value, " ") {
				want.Headers = append(want.Headers, h)
			}
		}
		wire, err := frames.Append(nil, want, v)
		if err != nil {
			t.Fatal(err)
		}
		if slices.Contains(want.Body, 0) {
			want.Headers.Add("content-length", fmt.Sprint(len(want.Body)))
		}
		cut := rapid.IntRange(0, len(wire)).Draw(t, "cut")
		got, err := reader(io.MultiReader(bytes.NewReader(wire[:cut]), bytes.NewReader(wire[cut:])), v).Read()
		if err != nil || describe(got) != describe(want) {
			t.Fatalf("got %s, %v; want %s", describe(got), err, describe(want))
		}
	})
}

func TestNegotiation(t *testing.T) {
	offers := map[string]frames.Version{"": frames.V10, "1.2, 1.0": frames.V12, "1.1,2.0": frames.V11, "0.9": ""}
	for offer, want := range offers {
		if got, ok := frames.Negotiate(offer); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v", offer, got, ok)
		}
	}
	peer, err := frames.ParseHeartBeat("0,7000")
	own := frames.HeartBeat{Send: time.Second, Receive: time.Second}
	if got := own.Agree(peer).String(); err != nil || got != "7000,0" {
		t.Errorf("agreed %s, %v", got, err)
	}
	if _, err := frames.ParseHeartBeat("5"); err == nil {
		t.Error("one number passed for a heart-beat")
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("SEND\r\na\\c:\\n\ncontent-length:2\n\n\x00x\x00\nACK\nid:1\n\n\x00"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		first, err := reader(bytes.NewReader(wire), frames.V12).Read()
		if err != nil || strings.Contains(string(first.Command), "\r") {
			return
		}
		again, err := frames.Append(nil, first, frames.V12)
		if err != nil {
			t.Fatalf("read %s but cannot write it: %v", describe(first), err)
		}
		second, err := reader(bytes.NewReader(again), frames.V12).Read()
		if err != nil || describe(second) != describe(first) {
			t.Fatalf("%s became %s, %v", describe(first), describe(second), err)
		}
	})
}

// FuzzReadRepeat checks that taking repeated frames by ReadRepeat gives what Read alone gives.
func FuzzReadRepeat(f *testing.F) {
	f.Add([]byte("SEND\na:1\n\nx\x00\nSEND\na:1\n\n\x00SEND\na:1\n\nyz\x00SEND\na:2\n\nx\x00SEND\na:2\n\nunfinished"))
	const twoBytes = "SEND\ncontent-length:2\n\n"
	f.Add([]byte(twoBytes + "\x00x\x00" + twoBytes + "y\x00\x00" + twoBytes + "abc\x00"))
	f.Add([]byte("SEND\n\nx\x00SEND\n\n" + strings.Repeat("y", 57) + "\x00SEND\n\n" + strings.Repeat("y", 58) + "\x00"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		plain, repeating := frames.NewReader(bytes.NewReader(wire)), frames.NewReader(bytes.NewReader(wire))
		plain.MaxSize, repeating.MaxSize = 64, 64
		var got frames.Frame
		for {
			want, wantErr := plain.Read()
			var err error
			if body, ok := repeating.ReadRepeat(); ok {
				got.Body = body
			} else {
				got, err = repeating.Read()
			}
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && describe(got) != describe(want) {
				t.Fatalf("got %s, %v; want %s, %v", describe(got), err, describe(want), wantErr)
			}
			if err != nil {
				return
			}
		}
	})
}
