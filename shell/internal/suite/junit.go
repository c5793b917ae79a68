package suite

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"

	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/render"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr,omitempty"`
	Seconds  float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Seconds float64       `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit counts an unmet expectation as a failure, and anything else that went wrong as an error.
func writeJUnit(path string, finished []*result) error {
	all := junitSuite{Name: "stompsh", Tests: len(finished)}
	for _, t := range finished {
		c := junitCase{
			Name:    filepath.Base(t.File),
			Class:   filepath.ToSlash(filepath.Dir(t.File)),
			File:    t.File,
			Seconds: t.Seconds,
			Output:  t.transcript,
		}
		if t.Outcome == "skipped" {
			c.Skipped = &junitProblem{Message: t.Skipped}
			all.Skipped++
		}
		if t.Failure != nil {
			lines := render.Lines(*t.Failure)
			problem := &junitProblem{Message: lines[0], Text: strings.Join(lines, "\n")}
			if t.Status == fail.StatusFailed {
				c.Failure = problem
				all.Failures++
			} else {
				c.Error = problem
				all.Errors++
			}
		}
		all.Cases = append(all.Cases, c)
		all.Seconds += t.Seconds
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: all}, "", "  ")
	if err != nil {
		return fail.AsUsage(err)
	}
	if err := os.WriteFile(path, []byte(xml.Header+string(text)+"\n"), 0o666); err != nil {
		return fail.AsUsage(err)
	}
	return nil
}
