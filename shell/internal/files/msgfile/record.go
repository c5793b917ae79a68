// Package msgfile reads and writes message files: JSON Lines that keep each message exactly.
// It also reads what other tools write of messages. docs/reference/messages.md describes the format,
// which is stored data: every later release must read what this one writes.
package msgfile

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"stompsh/gateway/broker"
)

// The formats. Each line names its own, so that files can be cut and joined.
const (
	plainFormat = 1
	// originalFormat adds the field amqp10, and is written only for a message that has an Original.
	originalFormat = 2
)

// lineStart is how every line begins.
const lineStart = `{"stompsh":`

// Record is one message of a file.
type Record struct {
	*broker.Message
	// Time is when the shell received it. It is zero if the file does not say.
	Time time.Time
	// Destination is the STOMP destination that it came with, or empty if it came over AMQP.
	Destination string
	// Origin is the kind of file that it was read from.
	Origin Origin

	body bodyState
}

// Origin names a kind of file, as the subject of a sentence.
type Origin string

// The origins. Only MessageFile keeps the exact type of each header.
const (
	MessageFile   Origin = "a message file"
	ShellOutput   Origin = "the output of -o json"
	Rabtap        Origin = "rabtap's JSON"
	ManagementAPI Origin = "the management API's answer"
)

// TextProperty is one of a message's properties that hold text.
type TextProperty struct {
	// Name is the management API's, and the message file's.
	Name  string
	Value *string
}

// TextProperties lists the properties of p that hold text.
func TextProperties(p *broker.Properties) []TextProperty {
	return []TextProperty{
		{"content_type", &p.ContentType}, {"content_encoding", &p.ContentEncoding},
		{"correlation_id", &p.CorrelationID}, {"reply_to", &p.ReplyTo}, {"expiration", &p.Expiration},
		{"message_id", &p.MessageID}, {"type", &p.Type}, {"user_id", &p.UserID}, {"app_id", &p.AppID},
	}
}

// Append adds a record's line, with its line break.
func Append(dst []byte, r Record) []byte {
	line := object{text: dst}
	line.open()
	if r.Original == nil {
		line.number("stompsh", plainFormat)
	} else {
		line.number("stompsh", originalFormat)
	}
	if !r.Time.IsZero() {
		line.string("time", r.Time.UTC().Format(time.RFC3339Nano))
	}
	line.string("exchange", r.Exchange)
	line.string("routing_key", r.RoutingKey)
	if r.Destination != "" {
		line.string("destination", r.Destination)
	}
	line.key("properties")
	line.text = appendProperties(line.text, &r.Properties)
	line.key("headers")
	line.text = appendTable(line.text, r.Headers)
	if isText(r.Body) {
		line.string("body", string(r.Body))
	} else {
		line.key("body_base64")
		line.text = appendBase64(line.text, r.Body)
	}
	if r.Original != nil {
		line.key("amqp10")
		line.text = appendOriginal(line.text, r.Message)
	}
	return append(line.text, "}\n"...)
}

func appendProperties(dst []byte, p *broker.Properties) []byte {
	properties := object{text: dst}
	properties.open()
	for _, property := range TextProperties(p) {
		if *property.Value != "" {
			properties.string(property.Name, *property.Value)
		}
	}
	if p.DeliveryMode != 0 {
		properties.number("delivery_mode", int64(p.DeliveryMode))
	}
	if p.HasPriority {
		properties.number("priority", int64(p.Priority))
	}
	if p.Timestamp != 0 {
		properties.number("timestamp", p.Timestamp)
	}
	return append(properties.text, '}')
}

// isText reports whether a body is UTF-8 without NUL, and mostly free of other control characters.
func isText(body []byte) bool {
	controls := 0
	for _, b := range body {
		if b == 0 {
			return false
		}
		if b < ' ' && b != '\n' && b != '\r' && b != '\t' {
			controls++
		}
	}
	return controls <= 8+len(body)/16 && utf8.Valid(body)
}

// parseRecord reads a line of the shell's own format. It refuses a field that it does not know, since that
// would otherwise be lost without a word.
func parseRecord(line gjson.Result) (Record, error) {
	format := line.Get("stompsh").Raw
	if format != strconv.Itoa(plainFormat) && format != strconv.Itoa(originalFormat) {
		return Record{}, fmt.Errorf("it is in format %.20s, and this release reads formats %d and %d", format, plainFormat, originalFormat)
	}
	var sections *original
	r := Record{Message: &broker.Message{}, Origin: MessageFile}
	bodies := 0
	for key, value := range line.ForEach {
		var err error
		switch key.Str {
		case "stompsh":
		case "time":
			r.Time, err = parseTime(value)
		case "exchange":
			r.Exchange, err = parseString(value)
		case "routing_key":
			r.RoutingKey, err = parseString(value)
		case "destination":
			r.Destination, err = parseString(value)
		case "properties":
			err = parseProperties(value, &r.Properties)
		case "headers":
			r.Headers, err = parseTable(value, 0)
		case "body":
			var text string
			text, err = parseString(value)
			r.Body = []byte(text)
			bodies++
		case "body_base64":
			r.Body, err = parseBase64(value)
			bodies++
		case "amqp10":
			sections, err = parseOriginal(value)
		default:
			err = errors.New("there is no such field")
		}
		if err != nil {
			return r, fmt.Errorf("%.40s: %w", key.Str, err)
		}
	}
	if bodies != 1 {
		return r, errors.New("it needs either body or body_base64")
	}
	if sections != nil {
		if err := sections.joinTo(r.Message); err != nil {
			return r, fmt.Errorf("amqp10: %w", err)
		}
	}
	return r, nil
}

func parseProperties(properties gjson.Result, p *broker.Properties) error {
	if !properties.IsObject() {
		return errNotObject
	}
	for key, value := range properties.ForEach {
		if err := parseProperty(key.Str, value, p); err != nil {
			return fmt.Errorf("%.40s: %w", key.Str, err)
		}
	}
	return nil
}

func parseProperty(name string, value gjson.Result, p *broker.Properties) error {
	var err error
	switch name {
	case "delivery_mode":
		p.DeliveryMode, err = parseInteger[uint8](value)
		return err
	case "priority":
		p.HasPriority = true
		p.Priority, err = parseInteger[uint8](value)
		return err
	case "timestamp":
		p.Timestamp, err = parseInteger[int64](value)
		if date, notDate := parseTime(value); notDate == nil {
			err = fmt.Errorf("it is a number of seconds since 1970, so write %d for %s", date.Unix(), value.Raw)
		}
		return err
	}
	for _, property := range TextProperties(p) {
		if property.Name == name {
			*property.Value, err = parseString(value)
			return err
		}
	}
	return errors.New("there is no such property")
}

func parseBase64(value gjson.Result) ([]byte, error) {
	if value.Type != gjson.String {
		return nil, errors.New("it must be a string of base64")
	}
	return base64.StdEncoding.DecodeString(value.Str)
}
