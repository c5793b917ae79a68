//go:build floods

package body

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestABombIsRefused(t *testing.T) {
	zeros := make([]byte, maxUnpacked+1)
	bomb := must(repack(Zstd, zeros, nil))
	if _, err := (Codec{Forced: Zstd}).Decode(Body{Bytes: bomb}); !errors.Is(err, errTooLarge) {
		t.Errorf("zstd gave %v", err)
	}
	for encoding, head := range map[Encoding]string{MessagePack: "dd00200000", CBOR: "9a00200000"} {
		_, err := Codec{Forced: encoding}.Decode(Body{Bytes: append(unhex(head), zeros[:1<<21]...)})
		if err == nil || !strings.Contains(err.Error(), "limit of 1000000 values") {
			t.Errorf("%s gave %v", encoding, err)
		}
	}
	bomb = bytes.Repeat(must(repack(Gzip, zeros[:1<<20], nil)), 1000)
	if _, err := (Codec{Forced: Gzip}).Decode(Body{Bytes: bomb}); !errors.Is(err, errTooLarge) {
		t.Errorf("gzip gave %v", err)
	}
}
