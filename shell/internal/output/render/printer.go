// Package render turns events into text, JSON or raw bodies.
package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

// Format is the value of --output.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
	Raw  Format = "raw"
)

// Stream is standard output or standard error.
type Stream struct {
	io.Writer
	Terminal bool
	Colour   bool
	// Columns returns a terminal's present width. It is nil for any other stream.
	Columns func() int
}

// Printer writes results to one stream, and notes and errors to another. It is not safe for concurrent use.
type Printer struct {
	// Narrow breaks long sentences between words, for a small screen.
	Narrow bool
	// NarrowRemarks does that for errors and notes alone.
	NarrowRemarks bool
	// AtPrompt is true where show can print the rest of a message, so that its line may be cut to the window.
	AtPrompt bool
	// Uncut prints all of a message's text body and headers on its line, for a program that searches it.
	Uncut bool
	// Records is true if its JSON is a recording of messages, which must keep their bytes.
	Records bool

	secrets              *secret.Masker
	format               Format
	results, diagnostics *bufio.Writer
	resultStyle          style
	diagnosticStyle      style
	terminal             bool
	showsProgress        bool
	progressWidth        int
	scratch              []byte
}

// NewPrinter returns a printer that buffers until Flush, and masks the secrets in all that it prints.
func NewPrinter(format Format, results, diagnostics Stream, secrets *secret.Masker) *Printer {
	return &Printer{
		secrets:         secrets,
		format:          format,
		terminal:        results.Terminal,
		showsProgress:   diagnostics.Terminal && format != JSON,
		results:         bufio.NewWriterSize(results, 64<<10),
		diagnostics:     bufio.NewWriter(diagnostics),
		resultStyle:     style{colour: results.Colour, columns: results.Columns},
		diagnosticStyle: style{colour: diagnostics.Colour, columns: diagnostics.Columns},
	}
}

// Emit prints an event. A write error is kept for Flush to return.
func (p *Printer) Emit(e event.Event) {
	p.showProgress(e)
	if p.emitGroup(e) {
		return
	}
	e = p.withoutSecrets(e)
	switch known := e.(type) {
	case event.Progress:
		// showProgress has drawn it.
	case event.Note, event.Error:
		_ = p.results.Flush() // so that the two streams interleave as things happened
		p.write(p.diagnostics, e, p.diagnosticStyle)
		_ = p.diagnostics.Flush()
	case event.Document, event.Part:
		p.write(p.results, e, p.resultStyle)
	case event.Message:
		switch {
		case known.Muted:
		case p.format != Raw:
			p.write(p.results, e, p.resultStyle)
		case known.Part != nil:
			p.writeBody(partText(known.Part))
		default:
			p.writeBody(known.Frame.Body)
		}
	default:
		if p.format != Raw {
			p.write(p.results, e, p.resultStyle)
		}
	}
}

// showProgress draws a Progress over the last one. Any other event wipes it.
func (p *Printer) showProgress(e event.Event) {
	line := ""
	if progress, ok := e.(event.Progress); ok && progress.Verb != "" && p.showsProgress {
		line = fmt.Sprint(progress.Verb, " ", progress.Done)
		if total := progress.Total; total > 0 {
			const width = 20
			filled := min(width, progress.Done*width/total)
			line += fmt.Sprintf(" of %d [%s%s]", total, strings.Repeat("#", filled), strings.Repeat("-", width-filled))
		}
	}
	if line != "" || p.progressWidth > 0 {
		_ = p.results.Flush()
		_, _ = fmt.Fprintf(p.diagnostics, "\r%-*s\r", p.progressWidth, line)
		_ = p.diagnostics.Flush()
		p.progressWidth = len(line)
	}
}

func (p *Printer) write(to *bufio.Writer, e event.Event, s style) {
	if p.format == JSON {
		p.scratch = appendJSON(p.scratch[:0], e)
		_, _ = to.Write(p.scratch)
		return
	}
	s.fitsMessages = p.AtPrompt && !p.Narrow // A lesson speaks of headers, so there the line is wrapped instead.
	s.uncut = p.Uncut
	lines := s.lines(e)
	_, isError := e.(event.Error)
	_, isNote := e.(event.Note)
	if p.Narrow || p.NarrowRemarks && (isError || isNote) {
		lines = wrapEvent(e, lines)
	}
	for _, line := range lines {
		_, _ = to.WriteString(line)
		_ = to.WriteByte('\n')
	}
}

// writeBody writes a body byte for byte, except that control characters are escaped for a terminal.
func (p *Printer) writeBody(body []byte) {
	if p.terminal {
		body = []byte(safeLines(string(body)))
	}
	_, _ = p.results.Write(body)
	_ = p.results.WriteByte('\n')
}

// Flush writes what is buffered, and returns the first error that writing results has met.
func (p *Printer) Flush() error { return p.results.Flush() }

// Lines returns an event as plain text.
func Lines(e event.Event) []string { return style{}.lines(e) }
