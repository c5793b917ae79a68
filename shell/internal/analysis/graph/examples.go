package graph

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

// anyWord stands in an example key where any word would do.
const anyWord = "x"

// Shape is a set of routing keys of one length. Each element is a word, or "*" for any.
type Shape []string

// Key returns one key of that shape.
func (s Shape) Key() string {
	words := slices.Clone(s)
	for i, word := range words {
		if word == "*" {
			words[i] = anyWord
		}
	}
	return strings.Join(words, ".")
}

// hashLengths are the numbers of words that a # is tried with, the most telling first.
var hashLengths = []int{1, 2, 0, 3, 4}

// maxShapes limits the shapes of one pattern, which multiply with each # in it.
const maxShapes = 25

// ShapesOf returns shapes of the keys that a binding matches. For a # they are only a sample.
func ShapesOf(kind broker.ExchangeType, key string) []Shape {
	switch {
	case kind == broker.Fanout || kind == broker.Headers:
		key = "#"
	case key == "":
		return []Shape{{}}
	case kind != broker.Topic:
		return []Shape{strings.Split(key, ".")}
	}
	shapes := []Shape{{}}
	for word := range strings.SplitSeq(key, ".") {
		var longer []Shape
		for _, s := range shapes {
			if word != "#" {
				longer = append(longer, append(slices.Clip(s), word))
				continue
			}
			for _, n := range hashLengths {
				longer = append(longer, slices.Concat(s, slices.Repeat(Shape{"*"}, n)))
			}
		}
		shapes = longer[:min(len(longer), maxShapes)]
	}
	return shapes
}

// Common returns the shapes of the keys that fit one of a and one of b.
func Common(a, b []Shape) (both []Shape) {
	for _, first := range a {
		for _, second := range b {
			if merged, fits := merge(first, second); fits && len(both) < maxShapes {
				both = append(both, merged)
			}
		}
	}
	return both
}

// Overlap reports whether any key matches both of two topic patterns. Unlike Common, it misses none.
func Overlap(first, second string) bool {
	a, b := strings.Split(first, "."), strings.Split(second, ".")
	// reached[i][j] is true if some words take a up to its word i, and b up to its word j.
	reached := make([][]bool, len(a)+1)
	for i := range reached {
		reached[i] = make([]bool, len(b)+1)
	}
	reached[0][0] = true
	for i := range reached {
		for j := range reached[i] {
			moreA, moreB := i < len(a), j < len(b)
			switch {
			case !reached[i][j]:
			case moreA && a[i] == "#", moreB && b[j] == "#":
				// The # ends here, or takes the other's next word.
				reached[min(i+1, len(a))][j] = true
				reached[i][min(j+1, len(b))] = true
			case moreA && moreB && (a[i] == b[j] || a[i] == "*" || b[j] == "*"):
				reached[i+1][j+1] = true
			}
		}
	}
	return reached[len(a)][len(b)]
}

func merge(a, b Shape) (Shape, bool) {
	if len(a) != len(b) {
		return nil, false
	}
	for i := range a {
		if a[i] != b[i] && a[i] != "*" && b[i] != "*" {
			return nil, false
		}
	}
	merged := slices.Clone(a)
	for i, word := range merged {
		if word == "*" {
			merged[i] = b[i]
		}
	}
	return merged, true
}
