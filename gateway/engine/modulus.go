package engine

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// modulusMatcher picks one binding by the hash of the routing keys, whatever the bindings' own keys.
type modulusMatcher struct {
	// sorted is in RabbitMQ's order, so that a key reaches the same queue here as there.
	sorted []*binding
}

func byDestination(a, b *binding) int {
	return cmp.Or(
		strings.Compare(string(a.To), string(b.To)),
		strings.Compare(a.Destination, b.Destination),
		cmp.Compare(a.serial, b.serial),
	)
}

func (m *modulusMatcher) add(b *binding) {
	at, _ := slices.BinarySearchFunc(m.sorted, b, byDestination)
	m.sorted = slices.Insert(m.sorted, at, b)
}

func (m *modulusMatcher) remove(b *binding) {
	at, _ := slices.BinarySearchFunc(m.sorted, b, byDestination)
	m.sorted = slices.Delete(m.sorted, at, at+1)
}

func (m *modulusMatcher) match(s *subject, found []*binding) []*binding {
	return append(found, m.sorted[int(erlangHash(s.keys))%len(m.sorted)])
}

// golden is the constant of Bob Jenkins's lookup2 hash. Erlang tells types apart by its multiples.
const golden = 0x9e3779b9

// erlangHash is erlang:phash2(Keys, 1 bsl 27), for a list of binaries.
func erlangHash(keys []string) uint32 {
	const (
		binarySeed = 13 * golden % (1 << 32)
		nilSeed    = 2 * golden % (1 << 32)
		nilTag     = 2
	)
	var hash uint32
	for _, key := range keys {
		hash += binarySeed
		if key != "" {
			hash = lookup2([]byte(key), hash)
		}
	}
	_, _, hash = mix(nilSeed+nilTag, nilSeed, hash)
	return hash % (1 << 27)
}

func lookup2(data []byte, seed uint32) uint32 {
	word := binary.LittleEndian.Uint32
	length := uint32(len(data))
	a, b, c := uint32(golden), uint32(golden), seed
	for ; len(data) >= 12; data = data[12:] {
		a, b, c = mix(a+word(data), b+word(data[4:]), c+word(data[8:]))
	}
	var tail [12]byte
	copy(tail[:], data)
	_, _, c = mix(a+word(tail[:]), b+word(tail[4:]), c+length+word(tail[8:])<<8)
	return c
}

func mix(a, b, c uint32) (uint32, uint32, uint32) {
	for _, shift := range [3][3]uint{{13, 8, 13}, {12, 16, 5}, {3, 10, 15}} {
		a = (a - b - c) ^ c>>shift[0]
		b = (b - c - a) ^ a<<shift[1]
		c = (c - a - b) ^ b>>shift[2]
	}
	return a, b, c
}
