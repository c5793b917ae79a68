package console

import (
	"fmt"
	"strings"

	prompt "github.com/c-bata/go-prompt"
	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"
)

// go-prompt is configured with these colours only as markers. They tell the canvas which part of the prompt
// is being drawn, and the canvas chooses the real style.
const (
	rolePrompt   = prompt.Cyan
	roleMenu     = prompt.LightGray
	roleSelected = prompt.White
)

// canvas is go-prompt's ConsoleWriter. It records each render as a picture, which can be painted
// again after something is printed, and follows the cursor as a terminal would.
type canvas struct {
	prompt.ConsoleWriter // nil: go-prompt calls only what is defined here
	colour               bool
	// rendered is called with each finished picture, and whether a menu item is selected in it. It may block.
	rendered func(p picture, selected bool)

	text               strings.Builder
	row, column, width int
	role               prompt.Color
	drawing, selected  bool
}

// HideCursor is go-prompt's first call in each render. Anything written before it only erased the previous
// render, and is dropped.
func (c *canvas) HideCursor() {
	c.text.Reset()
	c.row, c.column = 0, 0
	c.drawing = true
	c.selected = false
}

func (c *canvas) Flush() error {
	if c.drawing {
		c.drawing = false
		c.rendered(picture{c.text.String(), c.row, c.column, c.width}, c.selected)
	}
	return nil
}

func (c *canvas) SetColor(foreground, _ prompt.Color, _ bool) { c.role = foreground }

func (c *canvas) paint(role prompt.Color, text string) string {
	var style *color.Color
	switch {
	case role == roleSelected: // even without colour, the menu must show what is selected
		style = color.New(color.ReverseVideo)
	case role == rolePrompt && c.colour:
		style = color.New(color.FgCyan)
	case role == roleMenu && c.colour:
		style = color.New(color.Faint)
	default:
		return text
	}
	style.EnableColor()
	return style.Sprint(text)
}

func (c *canvas) WriteStr(text string) {
	for _, r := range text {
		width := runewidth.RuneWidth(r)
		if c.column+width > c.width {
			c.row++
			c.column = 0
		}
		c.column += width
	}
	if c.role == roleSelected {
		c.selected = true
	}
	c.text.WriteString(c.paint(c.role, text))
}

// WriteRaw ignores its argument: go-prompt calls it only to write a line feed after a line that fills the width.
func (c *canvas) WriteRaw([]byte) {
	c.text.WriteString("\r\n")
	c.row++
	c.column = 0
}

func (c *canvas) CursorUp(n int) { c.CursorDown(-n) }

func (c *canvas) CursorDown(n int) {
	n = max(n, -c.row)
	c.row += n
	c.move(n, 'B', 'A')
}

func (c *canvas) CursorBackward(n int) { c.CursorForward(-n) }

func (c *canvas) CursorForward(n int) {
	c.column = max(0, min(c.column+n, c.width-1))
	c.move(n, 'C', 'D')
}

// move writes the escape sequence that moves the cursor by n cells. forward and backward are its final letters.
func (c *canvas) move(n int, forward, backward byte) {
	switch {
	case n > 0:
		fmt.Fprintf(&c.text, "\x1b[%d%c", n, forward)
	case n < 0:
		fmt.Fprintf(&c.text, "\x1b[%d%c", -n, backward)
	}
}

// ScrollDown and ScrollUp come in pairs, to make room for the menu.
func (c *canvas) ScrollDown() { c.text.WriteString("\x1bD") }
func (c *canvas) ScrollUp()   { c.text.WriteString("\x1bM") }

// These do nothing, because the screen type does its own erasing and cursor handling.
func (*canvas) EraseDown()  {}
func (*canvas) ShowCursor() {}
func (*canvas) ClearTitle() {}
