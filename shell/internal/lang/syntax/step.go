package syntax

import (
	"errors"
	"fmt"
	"slices"

	"stompsh/frames"
)

// Pos is where a step starts. At the prompt it has no file.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Step is one frame or one command.
type Step struct {
	Pos Pos
	// Start and End are its place in the text, in bytes. Frames that a log has on one line share that line.
	Start, End int
	// Text is the step as it was written, less the verb's indentation.
	Text string
	// Comments are the comment lines since the step before, without their #.
	Comments []string
	// Note, if it is set, is something about the text that the user is told when the step runs.
	Note string
	// Deferred is true if it is written after defer. The other fields then describe what follows that word.
	Deferred bool
	// On is the connection in @NAME, or nil.
	On Word
	// Exactly one of these is set: Frame for a frame, or Words for a command.
	Frame *Frame
	Words []Word
}

// Frame is a frame whose variables are not yet expanded.
type Frame struct {
	Command frames.Command
	Headers []Pair
	Body    Word
}

// Error is a mistake in the text.
type Error struct {
	Pos Pos
	Err error
	// Offset is the byte of the text at which it is.
	Offset int
}

// at gives an error its place in the text, unless it is nil or has one. The parser adds the line.
func at(offset int, err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	return &Error{Err: err, Offset: offset}
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Verbs are the frames that can be typed.
var Verbs = []string{
	"CONNECT", "STOMP", "SEND", "SUBSCRIBE", "UNSUBSCRIBE", "ACK", "NACK", "BEGIN", "COMMIT", "ABORT", "DISCONNECT",
}

func isVerb(word string) bool { return slices.Contains(Verbs, word) }

// Variables returns the names of the variables that the step uses.
func (s *Step) Variables() []string { return s.Parts().Variables() }

// Parts returns the parts of all its words.
func (s *Step) Parts() Word {
	words := append([]Word{s.On}, s.Words...)
	if s.Frame != nil {
		words = append(words, s.Frame.Body)
		for _, h := range s.Frame.Headers {
			words = append(words, h.Name, h.Value)
		}
	}
	return slices.Concat(words...)
}
