package console

import (
	"fmt"
	"strings"

	prompt "github.com/c-bata/go-prompt"
	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"
)

// go-prompt is given these in place of colours, so that the canvas knows what it is drawing.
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
	// rendered gets each finished picture, and may block.
	rendered func(p picture, selected bool)

	text               strings.Builder
	row, column, width int
	role               prompt.Color
	drawing, selected  bool
}

// HideCursor is how go-prompt starts a render. What came before only erased the last one.
func (c *canvas) HideCursor() {
	c.text.Reset()
	c.row, c.column, c.drawing, c.selected = 0, 0, true, false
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
	case role == roleSelected: // not a colour, and the menu is no use without it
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
			c.row, c.column = c.row+1, 0
		}
		c.column += width
	}
	c.selected = c.selected || c.role == roleSelected
	c.text.WriteString(c.paint(c.role, text))
}

// WriteRaw is only ever the line feed after a line that fills the width.
func (c *canvas) WriteRaw([]byte) {
	c.text.WriteString("\r\n")
	c.row, c.column = c.row+1, 0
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

func (c *canvas) move(n int, forward, backward byte) {
	if n < 0 {
		n, forward = -n, backward
	}
	if n > 0 {
		fmt.Fprintf(&c.text, "\x1b[%d%c", n, forward)
	}
}

// ScrollDown and ScrollUp come in pairs, to make room for the menu.
func (c *canvas) ScrollDown() { c.text.WriteString("\x1bD") }
func (c *canvas) ScrollUp()   { c.text.WriteString("\x1bM") }

// The screen does these itself.
func (*canvas) EraseDown()  {}
func (*canvas) ShowCursor() {}
func (*canvas) ClearTitle() {}
