package body

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// errTooLarge is the error for a body that unpacks to more than maxUnpacked.
var errTooLarge = fmt.Errorf("the body unpacks to more than the limit of %d MiB", maxUnpacked>>20)

// These are made once, and only if they are needed, since each sets up large tables.
var (
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxUnpacked)) // The options are valid.
		return decoder
	})
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) // The options are valid.
		return encoder
	})
)

func unpack(packing Encoding, packed []byte) ([]byte, error) {
	data, err := decompress(packing, packed)
	if len(data) > maxUnpacked || errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("the body is not valid %s: %w", packing, err)
	}
	return data, nil
}

// decompress stops one byte past maxUnpacked.
func decompress(packing Encoding, packed []byte) ([]byte, error) {
	var r io.Reader
	var err error
	switch {
	case packing == Zstd:
		return zstdDecoder().DecodeAll(packed, nil)
	case packing == Gzip:
		r, err = gzip.NewReader(bytes.NewReader(packed))
	case hasZlibHeader(packed):
		r, err = zlib.NewReader(bytes.NewReader(packed))
	default:
		r = flate.NewReader(bytes.NewReader(packed))
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, maxUnpacked+1))
}

// hasZlibHeader tells the two things apart that publishers call deflate: Java and Python wrap it as
// RFC 1950 says, and .NET sends it bare.
func hasZlibHeader(packed []byte) bool {
	return len(packed) >= 2 && packed[0]&0x0f == 8 && (int(packed[0])<<8|int(packed[1]))%31 == 0
}

// repack compresses data in the way that original was.
func repack(packing Encoding, data, original []byte) ([]byte, error) {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch {
	case packing == Zstd:
		return zstdEncoder().EncodeAll(data, nil), nil
	case packing == Gzip:
		w = gzip.NewWriter(&packed)
	case hasZlibHeader(original):
		w = zlib.NewWriter(&packed)
	default:
		w, _ = flate.NewWriter(&packed, flate.DefaultCompression) // The level is valid.
	}
	_, writeErr := w.Write(data)
	closeErr := w.Close()
	return packed.Bytes(), errors.Join(writeErr, closeErr)
}
