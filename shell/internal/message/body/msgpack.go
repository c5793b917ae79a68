package body

import (
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tinylib/msgp/msgp"
)

var errTrailing = errors.New("more bytes follow its end")

type msgpackItems struct{}

// readHead returns an item's shape and how many children it has. rest follows a container's head, or a whole scalar.
func (msgpackItems) readHead(data []byte) (_ shape, children int, rest []byte, _ error) {
	switch msgp.NextType(data) {
	case msgp.MapType:
		pairs, rest, err := msgp.ReadMapHeaderBytes(data)
		return object, 2 * int(pairs), rest, err
	case msgp.ArrayType:
		length, rest, err := msgp.ReadArrayHeaderBytes(data)
		return array, int(length), rest, err
	}
	rest, err := msgp.Skip(data)
	return scalar, 0, rest, err
}

func (m msgpackItems) split(data []byte) (node, error) {
	kind, children, rest, err := m.readHead(data)
	n := node{shape: kind}
	if err != nil {
		return n, err
	}
	for range children {
		after, err := msgp.Skip(rest)
		if err != nil {
			return n, err
		}
		n.children = append(n.children, rest[:len(rest)-len(after)])
		rest = after
	}
	if len(rest) > 0 {
		return n, errTrailing
	}
	return n, nil
}

func (m msgpackItems) skipHead(data []byte) []byte {
	_, _, rest, err := m.readHead(data)
	if err != nil {
		return nil
	}
	return rest
}

func (msgpackItems) join(n node) []byte {
	head := msgp.AppendArrayHeader(nil, uint32(len(n.children)))
	if n.shape == object {
		head = msgp.AppendMapHeader(nil, uint32(len(n.children)/2))
	}
	return append(head, slices.Concat(n.children...)...)
}

func (msgpackItems) scalarJSON(data []byte) ([]byte, error) {
	if date, _, err := msgp.ReadTimeBytes(data); err == nil {
		return marshalScalar(date.UTC())
	}
	value, _, err := msgp.ReadIntfBytes(data)
	if err == nil {
		if text, err := marshalScalar(value); err == nil {
			return text, nil
		}
	}
	// The item is well formed, so this is an application's extension whose number the library has its own use for.
	return marshalScalar(data)
}

func (msgpackItems) encodeScalar(value gjson.Result) ([]byte, error) {
	return msgp.AppendIntf(nil, goValue(value))
}
