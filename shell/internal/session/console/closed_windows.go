package console

import "io"

// WasClosed is always false on Windows, where a write to a closed stream fails by itself.
func WasClosed(io.Writer) bool { return false }
