package outfile

import (
	"errors"
	"io"
	"os"
)

// isStream reports whether a path is written to and never replaced: a pipe, a device, or wherever standard output or error goes.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || standardStream(info) != nil)
}

func standardStream(info os.FileInfo) *os.File {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if own, err := stream.Stat(); err == nil && os.SameFile(own, info) {
			return stream
		}
	}
	return nil
}

func writeStream(path string, content io.Reader) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// Opened a second time, a file that output is redirected to would be written at two positions.
	if stream := standardStream(info); stream != nil {
		_, err := io.Copy(stream, content)
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
