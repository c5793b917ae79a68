package msgfile

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"stompsh/gateway/broker"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readAll(text string) (records []Record, cutAt int, _ error) {
	reader := NewReader(strings.NewReader(text), "f")
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return records, reader.CutAt, nil
		}
		if err != nil {
			return records, 0, err
		}
		records = append(records, record)
	}
}

// formatOne must open in every later release. Never change the file.
var formatOne = string(must(os.ReadFile("testdata/format-1.jsonl")))

func TestFormatOneOpensHoweverItIsSaved(t *testing.T) {
	want := broker.Table{
		{Name: "s", Value: broker.String("é\x1b")}, {Name: "s", Value: broker.Bool(true)}, {Name: "\xff", Value: broker.Void{}},
		{Name: "list", Value: broker.Array{
			broker.Int8(-1), broker.Uint8(255), broker.Int16(-2), broker.Uint16(2), broker.Int32(-3), broker.Uint32(3),
			broker.Int(9007199254740993), broker.Float32(0.1), broker.Float(math.Inf(-1)), broker.Decimal{Digits: 150, Scale: 2},
			broker.Timestamp(60), broker.Bytes{0, 1}, broker.Table(nil),
		}},
	}
	for name, text := range map[string]string{
		"clean":           formatOne,
		"CRLF and blanks": strings.ReplaceAll(formatOne, "\n", "\r\n\r\n  "),
		"BOM":             "\ufeff" + formatOne,
		"no last newline": strings.TrimSpace(formatOne),
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(formatOne)),
		"indented":        strings.ReplaceAll(formatOne, `{"stompsh":1,`, "{\n  \"stompsh\": 1,\n"),
	} {
		records, cutAt, err := readAll(text)
		if err != nil || cutAt != 0 || len(records) != 2 || !reflect.DeepEqual(records[0].Headers, want) {
			t.Fatalf("%s: %+v, cut at %d, %v", name, records, cutAt, err)
		}
		if again := Append(Append(nil, records[0]), records[1]); string(again) != formatOne {
			t.Errorf("%s is written back as:\n%s", name, again)
		}
	}
}

func TestAFileCutAnywhereKeepsItsWholeLines(t *testing.T) {
	for size := range len(formatOne) - 1 {
		for _, padding := range []string{"", "\x00\x00"} {
			records, _, err := readAll(formatOne[:size] + padding)
			if whole := strings.Count(formatOne[:size], "\n"); err != nil || len(records) < whole {
				t.Fatalf("%d bytes gave %d records, %v", size, len(records), err)
			}
		}
	}
}

func TestAppendingFollowsTheLastWholeLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	first, _, _ := strings.Cut(formatOne, "\n")
	for before, want := range map[string]int{"": 1, `{"sto`: 1, first: 2, first + "\n" + first[:99]: 2, "notes\n": 0} {
		if err := os.WriteFile(path, []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		w, err := AppendTo(path)
		if want == 0 {
			if err == nil || !bytes.Equal(must(os.ReadFile(path)), []byte(before)) {
				t.Errorf("%q was opened or changed", before)
			}
			continue
		}
		err = errors.Join(err, w.Write(Record{Message: &broker.Message{}}), w.Close())
		records, cutAt, readErr := readAll(string(must(os.ReadFile(path))))
		if len(records) != want || cutAt != 0 || err != nil || readErr != nil {
			t.Errorf("%.20q gave %d records, %v, %v", before, len(records), err, readErr)
		}
	}
}

func TestABadLineIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		`{"stompsh":1,"body":"cut`: "f:3: it is not JSON",
		`{"stompsh":3}`:            "in format 3",
		`{"stompsh":1,"bdy":""}`:   "bdy: there is no such field",
		`{"stompsh":1}`:            "needs either body",
		`{"id":1}`:                 "use send --lines",
		`{"stompsh":1,"headers":{"n":{"int8":300}},"body":""}`:             "headers: n: 300 is not a whole number that fits",
		`[{"payload":"ab","payload_bytes":9,"payload_encoding":"string"}]`: "f:3, element 1: the payload has 2 of its 9 bytes",
	} {
		if _, _, err := readAll(formatOne + line + "\n" + formatOne); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", line, err)
		}
	}
}

func TestOtherToolsFilesAreRead(t *testing.T) {
	want := &broker.Message{Exchange: "x", RoutingKey: "k", Body: []byte("hi"), Properties: broker.Properties{
		CorrelationID: "c", DeliveryMode: 2, Timestamp: 1700000000,
		Headers: broker.Table{{Name: "x-death", Value: broker.Array{broker.Table{{Name: "time", Value: broker.Timestamp(60)}}}}},
	}}
	for origin, text := range map[Origin]string{
		ShellOutput: `{"type":"subscribed"}` + "\n" + `{"type":"message","headers":{"destination":"/exchange/x/k","message-id":"T_1","correlation-id":"c",` +
			`"persistent":"true","timestamp":"1700000000"},"typed_headers":{"x-death":[{"time":"1970-01-01T00:01:00Z"}]},"body":"hi"}`,
		Rabtap: "{\n" + `"Headers":{"x-death":[{"time":"1970-01-01T01:01:00+01:00"}]},"CorrelationID":"c","DeliveryMode":2,"Priority":0,` + "\n" +
			`"Timestamp":"2023-11-14T22:13:20Z","Exchange":"x","RoutingKey":"k","Body":"aGk="` + "\n}\n",
		ManagementAPI: `[{"payload_bytes":2,"exchange":"x","routing_key":"k","payload":"aGk=","payload_encoding":"base64",` +
			`"properties":{"correlation_id":"c","delivery_mode":2,"timestamp":1700000000,"headers":{"x-death":[{"time":60}]}}}]`,
	} {
		records, _, err := readAll(text)
		if err != nil || len(records) != 1 || records[0].Origin != origin || !reflect.DeepEqual(records[0].Message, want) {
			t.Errorf("%s gave %+v, %v", origin, records, err)
		}
	}
}

func TestWhatCouldNotBeReadIsNotWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "messages")
	w := must(AppendTo(path))
	commas := &broker.Message{Body: bytes.Repeat([]byte(`",`), maxValues+1)}
	if err := w.Write(Record{Message: commas}); err != nil {
		t.Fatal(err)
	}
	wide := &broker.Message{}
	wide.Headers = broker.Table{{Name: "a", Value: slices.Repeat(broker.Array{broker.String("")}, maxValues)}}
	if err := w.Write(Record{Message: wide}); !errors.Is(err, errTooManyValues) {
		t.Fatal(err)
	}
	if err := w.Close(); !errors.Is(err, errTooManyValues) {
		t.Fatalf("the failure was forgotten: %v", err)
	}
	records, _, err := readAll(string(must(os.ReadFile(path))))
	if err != nil || len(records) != 1 || !bytes.Equal(records[0].Body, commas.Body) {
		t.Fatal(len(records), err)
	}
}
