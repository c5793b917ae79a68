package msgfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/files/textfile"
)

// bodyState says whether a record's own JSON held its body.
//
// rabtap has two formats. With --format json the body is in Body, as base64. Otherwise --saveto writes the body
// to NAME.dat, and the rest to NAME.json, whose Body is "" just as that of an empty message is.
type bodyState int

const (
	bodyGiven bodyState = iota
	bodyInDoubt
	bodyMissing
)

const (
	// maxBodyFile is the largest body that RabbitMQ takes by default, in any release.
	maxBodyFile = 128 << 20
	// The search for a message with a body ends after maxAhead messages, or once it has read maxAheadBytes.
	maxAhead      = 10_000
	maxAheadBytes = 16 << 20
)

// rabtapTime returns the zero time for a field that is absent, null or empty.
func rabtapTime(value gjson.Result) (time.Time, error) {
	if value.String() == "" {
		return time.Time{}, nil
	}
	return parseTime(value)
}

func parseRabtap(o gjson.Result) (Record, error) {
	m := &broker.Message{Exchange: o.Get("Exchange").Str, RoutingKey: o.Get("RoutingKey").Str}
	r := Record{Message: m, Origin: Rabtap}
	var err error
	if r.Time, err = rabtapTime(o.Get("XRabtapReceivedTimestamp")); err != nil {
		return r, fmt.Errorf("XRabtapReceivedTimestamp: %w", err)
	}
	// rabtap's names are the properties' own, in Go's style.
	values := map[string]gjson.Result{}
	for name, value := range o.ForEach {
		values[strings.ToLower(name.Str)] = value
	}
	for _, property := range TextProperties(&m.Properties) {
		*property.Value = values[strings.ReplaceAll(property.Name, "_", "")].Str
	}
	m.DeliveryMode = uint8(values["deliverymode"].Uint())
	m.Priority = uint8(values["priority"].Uint())
	m.HasPriority = m.Priority != 0
	sent, err := rabtapTime(values["timestamp"])
	if err != nil {
		return r, fmt.Errorf("Timestamp: %w", err)
	}
	if !sent.IsZero() {
		m.Timestamp = sent.Unix()
	}
	m.Headers, err = parsePlainTable(values["headers"])
	if err != nil {
		return r, fmt.Errorf("Headers: %w", err)
	}
	body, present := values["body"]
	switch {
	case !present:
		r.body = bodyMissing
	case body.Raw == `""`:
		r.body = bodyInDoubt
	}
	if body.Type == gjson.Null {
		return r, nil
	}
	m.Body, err = parseBase64(body)
	if err != nil {
		return r, fmt.Errorf("Body: %w", err)
	}
	return r, nil
}

// findBody completes a message of rabtap's whose JSON has no body. The body is taken to be empty only
// if another message of the file has one, which shows that the file is in the format that keeps them.
func (r *Reader) findBody(record *Record) error {
	if record.body == bodyInDoubt && r.sawRabtapBody {
		return nil
	}
	for !r.sawRabtapBody && r.aheadErr == nil && len(r.ahead) < maxAhead && r.aheadBytes < maxAheadBytes {
		next, err := r.read()
		r.aheadErr = err
		if err == nil {
			r.ahead = append(r.ahead, next)
			r.aheadBytes += next.size
		}
	}
	switch {
	case record.body == bodyInDoubt && r.sawRabtapBody:
		return nil
	case r.aheadErr != nil && !errors.Is(r.aheadErr, io.EOF):
		return r.aheadErr
	case r.Path == "" || r.messages > 1:
		return fmt.Errorf("%s: its body is not here: rabtap leaves each in a .dat file unless it is given --format json. "+
			`Name one .json file, with its .dat beside it; for a body that is empty, write "Body": null`, r.Place())
	}
	path := strings.TrimSuffix(r.Path, filepath.Ext(r.Path)) + ".dat"
	body, err := readBodyFile(path, r.Path)
	if err != nil {
		return fmt.Errorf("%s: rabtap keeps its body in %s, which cannot be read: %w; if the body is empty, create that file empty",
			r.Place(), filepath.Base(path), err)
	}
	record.Body = body
	return nil
}

func readBodyFile(path, beside string) ([]byte, error) {
	if path == beside {
		return nil, errors.New("that is this file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return textfile.ReadLimited(file, path, maxBodyFile)
}
