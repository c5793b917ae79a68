package interp

import (
	"fmt"
	"slices"
	"strconv"
)

// This file has the variables that take a new value for each message of a step that Repeats.

// counter numbers the messages of such a step, from 1.
const counter = "counter"

// isFresh reports whether a variable is the shell's own, and has a new value for each message.
func (v *Variables) isFresh(name string) bool {
	_, own := v.own(name)
	return !own && (name == counter || name == "uuid" || name == "now" || name == "now.unix")
}

// Varies reports whether Repeat could give the step other arguments, or another body. It is asked after Body.
func (c *Call) Varies() bool {
	return slices.ContainsFunc(append(c.step.Call.Variables(), c.fileVariables()...), c.session.Variables.isFresh)
}

// Repeat sets Args for the step's next message.
func (c *Call) Repeat() error {
	c.repeats++
	return c.Expand()
}

// variable returns a value as the step sees it.
func (c *Call) variable(name string) (string, error) {
	variables := c.session.Variables
	if name == counter && c.step.Has(Repeats) && variables.isFresh(name) {
		return strconv.Itoa(c.repeats + 1), nil
	}
	if c.onlyResembles(name) {
		return "", fmt.Errorf("${%s} is not in use", name)
	}
	return variables.lookupOn(c.Conn)(name)
}
