package suite

import (
	"path/filepath"
	"strings"

	"stompsh/shell/internal/files/junit"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/secret"
)

// writeJUnit counts an unmet expectation as a failure, and anything else that went wrong as an error.
func writeJUnit(file *outfile.File, finished []*result, secrets *secret.Masker) error {
	var cases []junit.Case
	for _, t := range finished {
		c := junit.Case{
			Name:    filepath.Base(t.File),
			Class:   filepath.ToSlash(filepath.Dir(t.File)),
			File:    t.File,
			Seconds: t.Seconds,
			Output:  t.transcript,
		}
		if t.Test != "" {
			c.Name, c.Class = t.Test, filepath.ToSlash(t.File)
		}
		switch t.Outcome {
		case "skipped":
			c.Skipped = &junit.Problem{Message: t.Skipped}
		case notRun:
			c.Skipped = &junit.Problem{Message: "not run: its script had ended"}
		}
		if t.Failure != nil {
			lines := render.Lines(*t.Failure)
			problem := &junit.Problem{Message: lines[0], Text: strings.Join(lines, "\n")}
			if t.Status == fail.StatusFailed {
				c.Failure = problem
			} else {
				c.Error = problem
			}
		}
		cases = append(cases, c)
	}
	return junit.Write(file, cases, secrets)
}
