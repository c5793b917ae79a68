package msgfile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// A line of format 2 has a message twice: in the fields of format 1, and as its sections of AMQP 1.0.
// A checksum of each shows which of them has been edited since.

// original is the field amqp10.
type original struct {
	annotations, bare []byte
	// checksums is empty in a line that was written by hand.
	checksums string
}

func appendOriginal(dst []byte, m *broker.Message) []byte {
	sections := object{text: dst}
	sections.open()
	if len(m.Original.Annotations) > 0 {
		sections.key("annotations")
		sections.text = appendBase64(sections.text, m.Original.Annotations)
	}
	sections.key("bare")
	sections.text = appendBase64(sections.text, m.Original.Bare)
	sections.string("checksums", viewChecksum(m)+"-"+checksum(m.Original.Annotations, m.Original.Bare))
	return append(sections.text, '}')
}

func checksum(parts ...[]byte) string {
	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return fmt.Sprintf("%08x", sum)
}

func viewChecksum(m *broker.Message) string {
	return checksum(appendProperties(nil, &m.Properties), appendTable(nil, m.Headers), m.Body)
}

func parseOriginal(field gjson.Result) (*original, error) {
	if !field.IsObject() {
		return nil, errNotObject
	}
	o := &original{}
	for key, value := range field.ForEach {
		var err error
		switch key.Str {
		case "annotations":
			o.annotations, err = parseBase64(value)
		case "bare":
			o.bare, err = parseBase64(value)
		case "checksums":
			o.checksums, err = parseString(value)
		default:
			err = errors.New("there is no such field")
		}
		if err != nil {
			return nil, fmt.Errorf("%.40s: %w", key.Str, err)
		}
	}
	if len(o.bare) == 0 {
		return nil, errors.New("it needs bare")
	}
	return o, nil
}

// joinTo gives a message its Original. An edit of either half goes into the other. If both have been edited, they must agree.
func (o *original) joinTo(m *broker.Message) error {
	ofView, ofSections, _ := strings.Cut(o.checksums, "-")
	isViewEdited := ofView != viewChecksum(m)
	areSectionsEdited := ofSections != checksum(o.annotations, o.bare)
	m.Original = &broker.Original{Annotations: o.annotations, Bare: o.bare}
	head, err := amqp10.ParseMessage(o.annotations)
	if err == nil && (head.Bare != nil || head.Header != amqp10.Header{}) {
		err = errors.New("it holds another section")
	}
	if err != nil {
		return fmt.Errorf("annotations: %w", err)
	}
	converted, err := convert.From10(convert.To10(m))
	switch {
	case err != nil && !isViewEdited && !areSectionsEdited:
		return nil // The broker has passed on a message that cannot be read.
	case err != nil:
		return fmt.Errorf("bare: %w", err)
	case !isViewEdited:
		converted.Exchange, converted.RoutingKey = m.Exchange, m.RoutingKey
		*m = *converted
		return nil
	}
	m.Original = converted.Original
	if err := convert.Amend(m); err != nil {
		return fmt.Errorf("the line has been edited, and %w", err)
	}
	if areSectionsEdited && m.Original != converted.Original {
		return errors.New("it disagrees with the line's other fields, and neither is as it was written; " +
			"edit only one of them, or remove amqp10 to publish the rest over AMQP 0-9-1")
	}
	return nil
}
