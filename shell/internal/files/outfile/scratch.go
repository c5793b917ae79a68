package outfile

import "os"

// Scratch is a temporary file that only its owner can read.
type Scratch struct{ *os.File }

// NewScratch makes an empty one. Where the system allows it the file has no name, so that a killed shell leaves nothing behind.
func NewScratch() (Scratch, error) {
	file, err := os.CreateTemp("", "stompsh-")
	if err != nil {
		return Scratch{}, err
	}
	_ = os.Remove(file.Name()) // Windows removes no open file.
	return Scratch{file}, nil
}

// Discard closes and removes the file.
func (s Scratch) Discard() {
	_ = s.Close()
	_ = os.Remove(s.Name())
}
