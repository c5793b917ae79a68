package shell

import (
	"context"
	"io"
	"os"

	"stompsh/shell/internal/syntax"
)

// readText reads a whole text file, however it was saved.
func readText(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, usageError{err}
	}
	defer func() { _ = file.Close() }()
	return readLimited(syntax.Decode(file), path, limit)
}

func readLimited(r io.Reader, name string, limit int) ([]byte, error) {
	all, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	switch {
	case err != nil:
		return nil, usageError{err}
	case len(all) > limit:
		return nil, usage("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return all, nil
}

// open opens a file that a step names, or standard input for -.
func (in *invocation) open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name != "-" {
		file, err := os.Open(in.step.path(name))
		if err != nil {
			return nil, usageError{err}
		}
		return file, nil
	}
	if in.stdin == nil {
		return nil, usage("standard input is taken, by the prompt or the script itself; name a file instead of -")
	}
	return io.NopCloser(interruptibleReader{ctx, in.stdin}), nil
}
