//go:build unix

package console

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// WasClosed reports whether a standard stream was closed when the program started. Go's runtime
// opens /dev/null in place of such a stream, so writes succeed. The access mode gives it away: the
// runtime opens it for reading and writing, whereas a shell's >/dev/null opens it for writing only.
func WasClosed(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	if err != nil {
		return true
	}
	null, err := os.Stat(os.DevNull)
	if err != nil || !os.SameFile(info, null) {
		return false
	}
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE == unix.O_RDWR
}
