package body

import (
	"math/big"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/tidwall/gjson"
)

// The top three bits of an item's first byte are its major type (RFC 8949, section 3.1).
const (
	majorMask  = 0xe0
	majorArray = 4 << 5
	majorMap   = 5 << 5
	majorTag   = 6 << 5
	// indefinite, in the low five bits, says that a container runs until a stop byte.
	indefinite = 31
)

// cborMode lifts the library's limits on lengths. The body's size bounds those.
var cborMode = sync.OnceValue(func() cbor.DecMode {
	options := cbor.DecOptions{MaxNestedLevels: MaxDepth + 1, MaxArrayElements: 1<<31 - 1, MaxMapPairs: 1<<31 - 1}
	mode, _ := options.DecMode() // The options are valid.
	return mode
})

type cborItems struct{}

// headLength returns how many bytes an item has before its content.
func headLength(item []byte) int {
	info := item[0] &^ majorMask
	if info < 24 || info == indefinite {
		return 1
	}
	return 1 + 1<<(info-24)
}

func (cborItems) split(data []byte) (node, error) {
	if err := cborMode().Wellformed(data); err != nil {
		return node{}, err
	}
	item := data
	for item[0]&majorMask == majorTag {
		item = item[headLength(item):]
	}
	n := node{tags: data[:len(data)-len(item)]}
	switch item[0] & majorMask {
	case majorArray:
		n.shape = array
	case majorMap:
		n.shape = object
	default:
		return node{}, nil
	}
	rest := item[headLength(item):]
	if item[0]&^majorMask == indefinite {
		rest = rest[:len(rest)-1]
	}
	for len(rest) > 0 {
		after, err := cborMode().UnmarshalFirst(rest, new(unread))
		if err != nil {
			return n, err
		}
		n.children = append(n.children, rest[:len(rest)-len(after)])
		rest = after
	}
	return n, nil
}

func (cborItems) skipHead(data []byte) []byte {
	major := data[0] & majorMask
	if major == majorArray || major == majorMap || major == majorTag || data[0]&^majorMask == indefinite {
		return data[min(len(data), headLength(data)):]
	}
	rest, _ := cborMode().UnmarshalFirst(data, new(unread))
	return rest
}

// unread has the library find an item's end without decoding or copying it.
type unread struct{}

func (*unread) UnmarshalCBOR([]byte) error { return nil }

func (cborItems) join(n node) []byte {
	major, count := byte(majorArray), len(n.children)
	if n.shape == object {
		major, count = majorMap, count/2
	}
	// A container's head is its length as an unsigned integer, under another major type.
	head, _ := cbor.Marshal(uint64(count))
	head[0] |= major
	return slices.Concat(n.tags, head, slices.Concat(n.children...))
}

func (cborItems) scalarJSON(data []byte) ([]byte, error) {
	var value any
	if err := cborMode().Unmarshal(data, &value); err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case time.Time:
		value = v.UTC()
	case big.Int:
		value = &v
	case cbor.Tag:
		value = v.Content
	}
	return marshalScalar(value)
}

func (cborItems) encodeScalar(value gjson.Result) ([]byte, error) {
	return cbor.Marshal(goValue(value))
}
