// Package textfile reads whole files within a limit, and lets a signal end a read that hangs.
package textfile

import (
	"io"
	"os"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
)

// Read reads a text file, however it was saved. Every error is one of usage.
func Read(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	defer func() { _ = file.Close() }()
	return ReadLimited(syntax.Decode(file), path, limit)
}

// ReadLimited reads bytes as they are, and refuses more than limit of them. name is for the error.
func ReadLimited(r io.Reader, name string, limit int) ([]byte, error) {
	all, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	if len(all) > limit {
		return nil, fail.Usage("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return all, nil
}
