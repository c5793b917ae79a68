package interp

import (
	"context"
	"fmt"
	"slices"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/params"
)

// This file gives steps the files that they write.

const overwriteFlag = "overwrite"

// OverwriteHelp describes the flag that consents to replacing a file.
const OverwriteHelp = "replace the file, if it exists"

// AddOverwriteFlag gives --overwrite to a command that can replace a file.
func (e *Entry) AddOverwriteFlag() {
	replaces := func(p params.Param) bool { return p.Output != "" && p.Output != string(outfile.Recording) }
	if slices.ContainsFunc(e.Params, replaces) || slices.ContainsFunc(e.Flags, replaces) {
		e.Flags = slices.Concat(e.Flags, params.Params{params.Toggle(overwriteFlag, OverwriteHelp)})
	}
}

// Written marks a parameter as the name of a file that the command writes.
func Written(p params.Param, kind outfile.Kind) params.Param {
	p.Output = string(kind)
	return p
}

// outputKey identifies one of a session's files. A step may write again what an earlier one wrote, if it is of the same kind.
type outputKey struct {
	path string
	kind outfile.Kind
}

// ClaimFile returns the file that a parameter names, once it is known that it can and may be written.
func (c *Call) ClaimFile(ctx context.Context, param string) (*outfile.File, error) {
	file := c.outputFile(param)
	return file, file.Claim(c.fileConsent(ctx))
}

// WriteFile writes the file that a parameter names.
func (c *Call) WriteFile(ctx context.Context, param string, content []byte) error {
	return c.outputFile(param).Save(content, c.fileConsent(ctx))
}

func (c *Call) fileConsent(ctx context.Context) outfile.Consent {
	consent := outfile.Consent{Overwrite: c.Has(overwriteFlag)}
	if c.Typed() {
		consent.Ask = func(question string) bool { return c.Confirm(ctx, question) }
	}
	return consent
}

func (c *Call) outputFile(param string) *outfile.File {
	all := slices.Concat(c.step.Entry.Params, c.step.Entry.Flags)
	at := slices.IndexFunc(all, func(p params.Param) bool { return p.Name == param && p.Output != "" })
	if at < 0 {
		panic(fmt.Sprintf("command %q declares no output %q", c.step.Entry.Name, param))
	}
	name := c.Text(param)
	key := outputKey{c.Path(name), outfile.Kind(all[at].Output)}
	if c.session.outputs[key] == nil {
		c.session.outputs[key] = &outfile.File{Path: key.path, Name: name, Kind: key.kind}
	}
	return c.session.outputs[key]
}

// noteOutputs tells whoever follows the step's files of those that it writes. Its Args must have been expanded.
func (c *Call) noteOutputs() {
	if c.step.files == nil {
		return
	}
	for _, p := range slices.Concat(c.step.Entry.Params, c.step.Entry.Flags) {
		if p.Output != "" && c.Has(p.Name) {
			c.Writes(c.Path(c.Text(p.Name)))
		}
	}
}

// Writes says that the step writes a file which no output parameter names, so that test --watch does not take that for an edit.
func (c *Call) Writes(path string) {
	if c.step.files != nil {
		c.step.files.Written(path)
	}
}
