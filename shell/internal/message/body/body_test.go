package body

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unhex(text string) []byte { return must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }

func change(assignment string) []Change {
	path, value, _ := strings.Cut(assignment, "=")
	path, strict := strings.CutSuffix(path, ":")
	return []Change{{Path: must(ParsePath(path)), Value: value, Strict: strict}}
}

func TestAnEditOfJSONKeepsEveryOtherByte(t *testing.T) {
	const before = " {\"z\": 1.50,\n \"id\" : 9007199254740993, \"zip\":\"01\", \"a.b\":0, \"list\":[ 1 ], \"7\":\"\\u00e9\"}\n"
	for assignment, want := range map[string]string{
		"z=2":          strings.Replace(before, "1.50", "2", 1),
		"z=two <&>":    strings.Replace(before, "1.50", `"two <&>"`, 1),
		"zip=10115":    strings.Replace(before, `"01"`, `"10115"`, 1),
		"zip:=10115":   strings.Replace(before, `"01"`, `10115`, 1),
		`a\.b=null`:    strings.Replace(before, `:0,`, `:null,`, 1),
		".list[0]=9":   strings.Replace(before, "[ 1 ]", "[ 9 ]", 1),
		`.["a.b"]=1`:   strings.Replace(before, `:0,`, `:1,`, 1),
		"7=x":          strings.Replace(before, `"\u00e9"`, `"x"`, 1),
		"new.900=true": strings.Replace(before, "}", `,"new":{"900":true}}`, 1),
	} {
		if got, err := (Codec{}).Edit(Body{Bytes: []byte(before)}, change(assignment)); string(got) != want {
			t.Errorf("%s gave %q, %v", assignment, got, err)
		}
	}
	for _, assignment := range []string{"list.999999999=1", "list.x=1", "z.inner=1"} {
		if got, err := (Codec{}).Edit(Body{Bytes: []byte(before)}, change(assignment)); err == nil {
			t.Errorf("%s gave %.80q", assignment, got)
		}
	}
	if got, err := (Codec{}).Edit(Body{Bytes: []byte(`{"a":1,"a":2}`)}, change("a=9")); err == nil {
		t.Errorf("a repeated key gave %s", got)
	}
	if _, err := (Codec{}).Edit(Body{Bytes: []byte("plain")}, change("a=1")); !errors.Is(err, ErrNotJSON) {
		t.Errorf("text gave %v", err)
	}
}

func TestAnEditedBodyIsCompressedAsItCame(t *testing.T) {
	wrapped := []byte{0x78, 0x9c}
	for encoding, original := range map[string][]byte{
		"gzip:UTF-8": must(repack(Gzip, []byte(`{"n":1}`), nil)),
		"zstd":       must(repack(Zstd, []byte(`{"n":1}`), nil)),
		"deflate":    must(repack(Deflate, []byte(`{"n":1}`), wrapped)),
		"Deflate":    must(repack(Deflate, []byte(`{"n":1}`), nil)),
	} {
		edited := must(Codec{}.Edit(Body{Bytes: original, ContentEncoding: encoding}, change("n=2")))
		decoded := must(Codec{}.Decode(Body{Bytes: edited, ContentEncoding: encoding}))
		_, zlibErr := zlib.NewReader(bytes.NewReader(edited))
		if string(decoded.Bytes) != `{"n":2}` || (zlibErr == nil) != (encoding == "deflate") {
			t.Errorf("%s gave %s from % x", encoding, decoded.Bytes, edited)
		}
	}
	if decoded, err := (Codec{}).Decode(Body{Bytes: []byte("text"), ContentEncoding: "utf-8"}); err != nil || decoded.From != "" {
		t.Errorf("a character set gave %+v, %v", decoded, err)
	}
}

// The bytes are written out from each format's specification.
func TestBinaryStructuresKeepWhatAnEditDoesNotTouch(t *testing.T) {
	for _, test := range []struct{ contentType, before, json, assignment, after string }{
		{
			"application/x-msgpack", "84 a17a ca3fc00000 01 c40200ff a174 d6ff6553f100 a16c 9101",
			`{"z":1.5,"1":"AP8=","t":"2023-11-14T22:13:20Z","l":[1]}`, `l.1={"a":-2}`,
			"84 a17a ca3fc00000 01 c40200ff a174 d6ff6553f100 a16c 9201 81a161fe",
		},
		{
			"application/cbor", "d9d9f7 a4 617a f93e00 01 4200ff 6174 c11a6553f100 616c 9f01ff",
			`{"z":1.5,"1":"AP8=","t":"2023-11-14T22:13:20Z","l":[1]}`, `new.k=v`,
			"d9d9f7 a5 617a f93e00 01 4200ff 6174 c11a6553f100 616c 9f01ff 636e6577 a1616b6176",
		},
	} {
		b := Body{Bytes: unhex(test.before), ContentType: test.contentType}
		if decoded, err := (Codec{}).Decode(b); string(decoded.Bytes) != test.json {
			t.Errorf("%s decodes to %s, %v", test.contentType, decoded.Bytes, err)
		}
		if got, err := (Codec{}).Edit(b, change(test.assignment)); !bytes.Equal(got, unhex(test.after)) {
			t.Errorf("%s is edited to % x, %v", test.contentType, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "ddffffffff", "9bffffffffffffffff", "0102", "819001", strings.Repeat("91", 200), strings.Repeat("81", 200)} {
		f.Add(unhex(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, encoding := range []Encoding{MessagePack, CBOR} {
			decoded, err := Codec{Forced: encoding}.Decode(Body{Bytes: data})
			if _, invalid := (plainJSON{}).toJSON(decoded.Bytes); err == nil && invalid != nil {
				t.Errorf("%s gave %q", encoding, decoded.Bytes)
			}
			_, _ = Codec{Forced: encoding}.Edit(Body{Bytes: data}, change("0.a=1"))
		}
	})
}

func TestProtobufKeepsUnknownFields(t *testing.T) {
	path := filepath.Join(t.TempDir(), "order.proto")
	source := "\ufeffsyntax = \"proto3\";\r\npackage shop; message Order { int32 id = 1; string state = 2; Item item = 3; } message Item {}"
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	codec := Codec{Proto: must(LoadProto(t.Context(), path, "Order"))}
	b := Body{Bytes: unhex("0807 1a024801 5002")}
	if got := must(codec.Decode(b)); string(got.Bytes) != `{"id":7,"state":"","item":{}}` {
		t.Errorf("it decodes to %s", got.Bytes)
	}
	if got := must(codec.Edit(b, change("state=ok"))); !bytes.Equal(got, unhex("0807 12026f6b 1a024801 5002")) {
		t.Errorf("it is edited to % x", got)
	}
	if _, err := codec.Edit(b, change("colour=red")); err == nil {
		t.Error("a field that the type lacks was set")
	}
	if _, err := LoadProto(t.Context(), path, "Odrer"); err == nil || !strings.Contains(err.Error(), "shop.Order, shop.Item") {
		t.Errorf("a wrong type gave %v", err)
	}
}

// FuzzParsePath checks that an edit of an empty object puts its value at the path that was read.
func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"a.0.b", `.a[0]["b.c"]`, `a\.b`, "#.@this.*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(text)
		if err != nil || !utf8.ValidString(text) || len(path) > MaxDepth {
			return
		}
		edited, err := Codec{}.Edit(Body{Bytes: []byte("{}")}, []Change{{Path: path, Value: "true"}})
		if err != nil {
			return
		}
		var at any
		if err := json.Unmarshal(edited, &at); err != nil {
			t.Fatalf("%q gave %s: %v", text, edited, err)
		}
		for _, key := range path {
			fields, _ := at.(map[string]any)
			at = fields[key]
		}
		if at != true {
			t.Errorf("%q gave %s", text, edited)
		}
	})
}
