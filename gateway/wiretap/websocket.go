package wiretap

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"stompsh/gateway/broker"
)

// The opcodes of RFC 6455, section 5.2.
const (
	opContinuation = 0
	opText         = 1
	opClose        = 8
)

// deflateWindow is how far back a compressed message may refer into those before it (RFC 7692).
const deflateWindow = 32 << 10

var errLargeMessage = fmt.Errorf("a WebSocket message is beyond the limit of %d MiB", MaxBody>>20)

// webStream decodes the HTTP upgrade, and then WebSocket messages with STOMP or AMQP in them.
type webStream struct {
	sink      Sink
	direction Direction
	// carried decodes the messages. It is for STOMP, until the first of them turns out to be a header of AMQP.
	carried, amqp stream
	upgraded      bool
	// partial holds the start of a frame whose end has not come.
	partial []byte

	// message holds the fragments so far. The first of them sets isText and isCompressed.
	message              []byte
	isText, isCompressed bool
	// history is the end of the inflated messages, which the next may refer back into.
	history  []byte
	inflater io.ReadCloser
	// The first message shows whether they are framed by SockJS.
	hadMessage, isSockJS bool
}

// webFrame is a WebSocket frame whose payload is still masked.
type webFrame struct {
	final, compressed bool
	opcode            byte
	mask, payload     []byte
}

// cutWebFrame returns the first frame in p and its size, which is 0 if it has not arrived whole.
func cutWebFrame(p []byte) (f webFrame, size int, err error) {
	if len(p) < 2 {
		return f, 0, nil
	}
	length := uint64(p[1] & 0x7f)
	lengthBytes := 0
	switch length {
	case 126:
		lengthBytes = 2
	case 127:
		lengthBytes = 8
	}
	maskBytes := 0
	if p[1]&0x80 != 0 {
		maskBytes = 4
	}
	start := 2 + lengthBytes + maskBytes
	if len(p) < start {
		return f, 0, nil
	}
	switch lengthBytes {
	case 2:
		length = uint64(binary.BigEndian.Uint16(p[2:]))
	case 8:
		length = binary.BigEndian.Uint64(p[2:])
	}
	if length > MaxBody {
		return f, 0, errLargeMessage
	}
	size = start + int(length)
	if len(p) < size {
		return f, 0, nil
	}
	f = webFrame{final: p[0]&0x80 != 0, compressed: p[0]&0x40 != 0, opcode: p[0] & 0x0f}
	f.mask = p[start-maskBytes : start]
	f.payload = p[start:size]
	return f, size, nil
}

func (f webFrame) appendUnmasked(to []byte) []byte {
	start := len(to)
	to = append(to, f.payload...)
	if len(f.mask) > 0 {
		for i := range f.payload {
			to[start+i] ^= f.mask[i%4]
		}
	}
	return to
}

func (s *webStream) write(p []byte) error {
	if len(p) > 0 && !s.upgraded {
		var err error
		p, err = s.readUpgrade(p)
		if err != nil || !s.upgraded {
			return err
		}
	}
	s.partial = append(s.partial, p...)
	rest := s.partial
	for {
		f, size, err := cutWebFrame(rest)
		if err != nil {
			return err
		}
		if size == 0 {
			break
		}
		if err := s.take(f); err != nil {
			return err
		}
		rest = rest[size:]
	}
	if len(rest) < len(s.partial) {
		s.partial = append(reuse(s.partial), rest...)
	}
	return nil
}

func (s *webStream) take(f webFrame) error {
	if f.opcode == opClose {
		s.reportClose(f.appendUnmasked(nil))
	}
	if f.opcode >= opClose {
		return nil // Pings and pongs are not STOMP's heart-beats.
	}
	if f.opcode != opContinuation {
		s.isText = f.opcode == opText
		s.isCompressed = f.compressed
	}
	if len(s.message)+len(f.payload) > MaxBody {
		return errLargeMessage
	}
	s.message = f.appendUnmasked(s.message)
	if !f.final {
		return nil
	}
	err := s.endMessage(s.message)
	s.message = reuse(s.message)
	return err
}

func (s *webStream) reportClose(payload []byte) {
	const noCode = 1005
	if len(payload) < 2 {
		s.closed(noCode, "")
		return
	}
	s.closed(int64(binary.BigEndian.Uint16(payload)), string(payload[2:]))
}

func (s *webStream) closed(code int64, reason string) {
	fields := broker.Table{{Name: "code", Value: broker.Int(code)}, {Name: "reason", Value: broker.String(reason)}}
	s.sink.Frame(&Frame{Direction: s.direction, Name: WebSocketClose, fields: fields})
}

func (s *webStream) endMessage(message []byte) (err error) {
	if s.isCompressed {
		message, err = s.inflate(message)
	}
	if err != nil || len(message) == 0 {
		return err
	}
	if !s.hadMessage {
		s.hadMessage = true
		s.isSockJS = string(message) == "o" || message[0] == '[' || message[0] == '"'
		if bytes.HasPrefix(message, []byte("AMQP")) {
			s.carried = s.amqp
		}
	}
	if s.isSockJS {
		err = s.takeSockJS(message)
	} else {
		err = s.carried.write(message)
	}
	if s.isText && !utf8.Valid(message) {
		s.sink.BadText(s.direction)
	}
	return err
}

func (s *webStream) inflate(compressed []byte) ([]byte, error) {
	// The sender leaves out the end of its last block. An empty final block is added, so that the reader stops.
	source := bytes.NewReader(append(compressed, "\x00\x00\xff\xff\x01\x00\x00\xff\xff"...))
	if s.inflater == nil {
		s.inflater = flate.NewReader(source)
	}
	_ = s.inflater.(flate.Resetter).Reset(source, s.history) // It cannot fail.
	message, err := io.ReadAll(io.LimitReader(s.inflater, MaxBody+1))
	if err != nil {
		return nil, fmt.Errorf("a compressed WebSocket message cannot be read: %w", err)
	}
	if len(message) > MaxBody {
		return nil, errLargeMessage
	}
	s.history = append(s.history, message[max(0, len(message)-deflateWindow):]...)
	s.history = s.history[max(0, len(s.history)-deflateWindow):]
	return message, nil
}

// takeSockJS handles a message in SockJS's framing, which package websock describes.
func (s *webStream) takeSockJS(message []byte) error {
	errNotSockJS := errors.New("a SockJS frame cannot be read")
	switch message[0] {
	case 'o':
		return nil
	case 'h':
		s.sink.Frame(&Frame{Direction: s.direction, Name: HeartBeat})
		return nil
	case 'c':
		var code int64
		var reason string
		if json.Unmarshal(message[1:], &[]any{&code, &reason}) != nil {
			return errNotSockJS
		}
		s.closed(code, reason)
		return nil
	case '"':
		message = slices.Concat([]byte("["), message, []byte("]"))
	}
	var texts []string
	if json.Unmarshal(bytes.TrimPrefix(message, []byte("a")), &texts) != nil {
		return errNotSockJS
	}
	for _, text := range texts {
		if err := s.carried.write([]byte(text)); err != nil {
			return err
		}
	}
	return nil
}
