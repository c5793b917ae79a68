package msgfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	rabtapEmpty = `{"RoutingKey":"k","Body":""}` + "\n"
	rabtapHi    = `{"RoutingKey":"k","Body":"aGk="}` + "\n"
)

func TestRabtapsBodyIsReadFromBesideItsJSON(t *testing.T) {
	base := filepath.Join(t.TempDir(), "rabtap-1")
	read := func(text string) (Record, error) {
		reader := NewReader(strings.NewReader(text), "rabtap-1.json")
		reader.Path = base + ".json"
		return reader.Next()
	}
	if _, err := read(rabtapEmpty); err == nil || !strings.Contains(err.Error(), "rabtap-1.dat, which cannot be read") {
		t.Errorf("without the file: %v", err)
	}
	const body = "\xef\xbb\xbfbytes\r\n\x00"
	if err := os.WriteFile(base+".dat", []byte(body), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{rabtapEmpty: body, `{"RoutingKey":"k"}`: body, rabtapHi: "hi"} {
		if record, err := read(text); err != nil || string(record.Body) != want {
			t.Errorf("%s gave %+v, %v", text, record.Message, err)
		}
	}
	if _, err := read(rabtapEmpty + rabtapEmpty); err == nil {
		t.Error("one file was taken for the body of two messages")
	}
}

func TestAnEmptyBodyAmongOthersOfRabtapIsEmpty(t *testing.T) {
	reader := NewReader(strings.NewReader(rabtapEmpty+rabtapEmpty+rabtapHi+rabtapEmpty), "f")
	var got []string
	for record, err := reader.Next(); err == nil; record, err = reader.Next() {
		got = append(got, reader.Place()+"="+string(record.Body))
	}
	if want := "f:1= f:2= f:3=hi f:4="; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestABodyThatCannotBeFoundIsNeverEmpty(t *testing.T) {
	for text, want := range map[string]string{
		rabtapEmpty:                                        "f:1: its body is not here",
		rabtapHi + `{"RoutingKey":"k"}`:                    "f:2: its body is not here",
		`{"payload_encoding":"string"}`:                    "it has no payload",
		`{"payload_encoding":"string","payload":{"id":1}}`: "must be a string",
		`{"payload_encoding":"hex","payload":"6869"}`:      "string or base64",
		`{"type":"message","headers":{},"body":{"id":1}}`:  "must be a string",
		`{"type":"message","headers":{}}`:                  "it has no body",
		`{"type":"message","from":"ann","body":"hello"}`:   "use send --lines",
	} {
		reader := NewReader(strings.NewReader(text), "f")
		var err error
		for err == nil {
			_, err = reader.Next()
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
