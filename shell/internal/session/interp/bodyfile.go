package interp

import (
	"context"
	"errors"
	"os"

	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/text/secret"
)

// BodyFileFlags are the flags that Body reads. A command that has them calls CheckBody in its Check, and has LoadBody as its Load.
var BodyFileFlags = params.Params{
	params.Flag("file", params.File, "take the body from this file; - is standard input"),
	params.Toggle("expand", "expand the variables in that file"),
}

// CheckBody refuses two bodies, and --expand without a file.
func CheckBody(c *params.Call) error {
	if c.Has("expand") && !c.Has("file") {
		return errors.New("--expand is for the text of a --file; variables in BODY are expanded anyway")
	}
	return c.AtMostOne("BODY", "file")
}

// LoadBody finds a malformed variable in a file that is to be expanded.
// It leaves alone a file that is missing, since an earlier step may write it, and a pipe, which can be read only once.
func LoadBody(st *Step) error {
	name, literal := st.Call.Literal("file")
	if !literal || name == "-" || !st.Call.Has("expand") {
		return nil
	}
	if info, err := os.Stat(st.Path(name)); err == nil && info.Mode().IsRegular() && info.Size() <= syntax.MaxValue {
		text, err := os.ReadFile(st.Path(name))
		if err == nil {
			_, err = syntax.ParseTemplate(st.Path(name), string(text))
		}
		return err
	}
	return nil
}

// Body returns the BODY words, or what --file holds. It reads the file once, and expands it anew after each Repeat.
func (c *Call) Body(ctx context.Context) ([]byte, error) {
	if !c.Has("file") {
		return []byte(c.Text("BODY")), nil
	}
	if c.file == nil {
		if err := c.readBodyFile(ctx); err != nil {
			return nil, err
		}
	}
	if c.file.template == nil {
		return c.file.bytes, nil
	}
	text, err := c.file.template.Expand(c.learning(c.variable, c.file.secretVariables))
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	return []byte(text), nil
}

// bodyFile is what a step's --file holds.
type bodyFile struct {
	bytes []byte
	// template is nil without --expand.
	template        *syntax.Template
	secretVariables []string
}

func (c *Call) readBodyFile(ctx context.Context) error {
	name := c.Text("file")
	opened, err := c.Open(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	file := &bodyFile{}
	if file.bytes, err = textfile.ReadLimited(opened, name, syntax.MaxValue); err != nil {
		return err
	}
	if c.Has("expand") {
		text, shown := string(file.bytes), c.Path(name)
		if name == "-" {
			shown = "stdin"
		}
		if file.template, err = syntax.ParseTemplate(shown, text); err != nil {
			return fail.AsUsage(err)
		}
		c.Secrets().LearnFromStep(text)
		file.secretVariables = secret.Variables(text)
	}
	c.file = file
	return nil
}

// fileVariables returns the names of the variables in the file that Body has expanded.
func (c *Call) fileVariables() []string {
	if c.file == nil || c.file.template == nil {
		return nil
	}
	return c.file.template.Variables()
}
