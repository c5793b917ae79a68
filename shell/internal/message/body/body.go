// Package body makes compressed and binary message bodies readable, and edits them in the form that they came in.
package body

import (
	"fmt"
	"strings"

	"stompsh/gateway/broker"
)

// maxUnpacked limits what a compressed body may unpack to.
const maxUnpacked = 64 << 20

// Encoding is a compression, or a binary form of structured data.
type Encoding string

// The encodings. None leaves a body as it is, whatever its headers say.
const (
	Gzip        Encoding = "gzip"
	Deflate     Encoding = "deflate"
	Zstd        Encoding = "zstd"
	MessagePack Encoding = "msgpack"
	CBOR        Encoding = "cbor"
	Protobuf    Encoding = "protobuf"
	None        Encoding = "none"
	// AMQP10 is a body of amqp-value or amqp-sequence sections. Only a message's type can say that.
	AMQP10 Encoding = "AMQP 1.0"
)

// Codec decides how bodies are decoded. The zero Codec goes by each message's headers alone.
type Codec struct {
	// Forced takes the place of the header that it would otherwise be read from.
	Forced Encoding
	// Proto, if it is set, is the type of every body.
	Proto *Proto
}

// Body is a message's bytes, with the properties that describe them.
type Body struct {
	Bytes                              []byte
	ContentType, ContentEncoding, Type string
}

// Of returns a message's body.
func Of(m *broker.Message) Body { return Body{m.Body, m.ContentType, m.ContentEncoding, m.Type} }

// Decoded is a body that has been made readable.
type Decoded struct {
	// Bytes is JSON if the body was MessagePack, CBOR, protobuf or a structure of AMQP 1.0.
	Bytes []byte
	// From names what was undone, such as "gzip, msgpack". It is empty if the body is as it came.
	From string
}

// structure is a form of structured data.
type structure interface {
	toJSON(data []byte) ([]byte, error)
	set(data []byte, change Change) ([]byte, error)
}

// Decode unpacks a body, and turns a binary structure into JSON. On failure it returns the body as far as it got.
func (c Codec) Decode(b Body) (Decoded, error) {
	if inner, enclose := c.enclosedIn(b); enclose != nil {
		decoded, err := c.Decode(inner)
		decoded.From = strings.TrimSuffix(string(AMQP10)+", "+decoded.From, ", ")
		return decoded, err
	}
	decoded := Decoded{Bytes: b.Bytes}
	if packing := c.compressionOf(b); packing != "" {
		unpacked, err := unpack(packing, b.Bytes)
		if err != nil {
			return decoded, err
		}
		decoded = Decoded{Bytes: unpacked, From: string(packing)}
	}
	name, form := c.structureOf(b)
	if name == "" {
		return decoded, nil
	}
	text, err := form.toJSON(decoded.Bytes)
	if err != nil {
		return decoded, fmt.Errorf("the body cannot be read as %s: %w", name, err)
	}
	return Decoded{Bytes: text, From: strings.TrimPrefix(decoded.From+", "+string(name), ", ")}, nil
}

// Edit makes the changes to a body, and returns it encoded as it came. The original is left alone.
func (c Codec) Edit(b Body, changes []Change) ([]byte, error) {
	if inner, enclose := c.enclosedIn(b); enclose != nil {
		edited, err := c.Edit(inner, changes)
		return enclose(edited), err
	}
	data := b.Bytes
	packing := c.compressionOf(b)
	var err error
	if packing != "" {
		data, err = unpack(packing, data)
		if err != nil {
			return nil, err
		}
	}
	name, form := c.structureOf(b)
	for _, change := range changes {
		text, err := form.toJSON(data)
		if err != nil && name != "" {
			return nil, fmt.Errorf("the body cannot be read as %s: %w", name, err)
		}
		if err != nil {
			return nil, err
		}
		change, err = change.fitTo(text)
		if err != nil {
			return nil, err
		}
		data, err = form.set(data, change)
		if err != nil {
			return nil, err
		}
	}
	if packing == "" {
		return data, nil
	}
	return repack(packing, data, b.Bytes)
}

// compressionOf ignores a content-encoding that names a character set, as Celery's and Spring's do.
func (c Codec) compressionOf(b Body) Encoding {
	if c.isEncoded(b) {
		return ""
	}
	switch c.Forced {
	case Gzip, Deflate, Zstd:
		return c.Forced
	case None:
		return ""
	}
	if b.ContentEncoding == "" || len(b.Bytes) == 0 {
		return ""
	}
	// Spring adds the character set after the compression, as in "gzip:UTF-8" or "gzip, UTF-8".
	first, _, _ := strings.Cut(strings.ReplaceAll(b.ContentEncoding, ":", ","), ",")
	switch strings.ToLower(strings.TrimSpace(first)) {
	case "gzip", "x-gzip":
		return Gzip
	case "deflate":
		return Deflate
	case "zstd":
		return Zstd
	}
	return ""
}

// structureOf returns an empty name for a body that is taken to be text or JSON already.
func (c Codec) structureOf(b Body) (Encoding, structure) {
	mediaType, _, _ := strings.Cut(b.ContentType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	switch {
	case c.isEncoded(b):
		return AMQP10, amqpValues{}
	case c.Proto != nil:
		return Protobuf, c.Proto
	case c.Forced == None:
		return "", plainJSON{}
	case c.Forced == CBOR:
		return CBOR, tree{cborItems{}}
	case c.Forced == MessagePack, strings.HasSuffix(mediaType, "msgpack"):
		return MessagePack, tree{msgpackItems{}}
	case strings.HasSuffix(mediaType, "cbor"):
		return CBOR, tree{cborItems{}}
	}
	return "", plainJSON{}
}
