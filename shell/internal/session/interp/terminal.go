package interp

import (
	"context"

	"stompsh/shell/internal/output/event"
)

// This file lends the prompt's terminal to the pager and the editor.

// HasTerminal reports whether the step was typed at a prompt that can run a pager or an editor.
func (c *Call) HasTerminal() bool { return c.Typed() && c.session.Terminal != nil }

// Page prints events. At the prompt, what is taller than the window goes through the pager.
func (c *Call) Page(ctx context.Context, events ...event.Event) (err error) {
	if !c.HasTerminal() || c.session.inBlock() {
		for _, e := range events {
			c.Emit(e)
		}
		return nil
	}
	c.Emit(event.Paged{Events: events, Page: func(text string) { err = c.session.Terminal.Page(ctx, text) }})
	return err
}

// Edit has the person edit a text, and returns what was saved. It may be called only if HasTerminal is true.
func (c *Call) Edit(ctx context.Context, text, extension string) (string, error) {
	if err := c.Flush(); err != nil {
		return "", err
	}
	return c.session.Terminal.Edit(ctx, text, extension)
}
