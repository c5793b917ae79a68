//go:build floods

package store

import (
	"flag"
	"testing"
)

var flips = flag.Int("flips", 400,
	"how many single bits to flip in a store's file; 0 is every bit of every page's first 128 bytes")

func TestManyFlippedBits(t *testing.T) { checkFlippedBits(t, *flips) }

func TestAFileOpensAfterManyChanges(t *testing.T) { checkReopening(t, 40) }
