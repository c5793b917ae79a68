// Package junit writes results as JUnit XML, which CI systems read.
package junit

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"

	"stompsh/shell/internal/fail"
)

// Case is one test. At most one of Failure, Error and Skipped is set.
type Case struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	File    string   `xml:"file,attr"`
	Seconds float64  `xml:"time,attr"`
	Failure *Problem `xml:"failure"`
	Error   *Problem `xml:"error"`
	Skipped *Problem `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

// Problem is why a case did not pass.
type Problem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type suite struct {
	XMLName  xml.Name `xml:"testsuite"`
	Name     string   `xml:"name,attr"`
	Tests    int      `xml:"tests,attr"`
	Failures int      `xml:"failures,attr"`
	Errors   int      `xml:"errors,attr"`
	Skipped  int      `xml:"skipped,attr,omitempty"`
	Seconds  float64  `xml:"time,attr"`
	Cases    []Case   `xml:"testcase"`
}

// CheckPath returns an error of usage if a report would replace a script or a definitions file. That happens when
// the name after --junit is forgotten, and the next word is taken for it. Any other file may be replaced.
func CheckPath(path string) error {
	extension := filepath.Ext(path)
	if extension != ".stomp" && extension != ".json" {
		return nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, _ := os.ReadFile(path) // What cannot be read counts as empty.
	text = bytes.TrimLeft(text, "\ufeff \t\r\n")
	if len(text) == 0 || text[0] == '<' {
		return nil
	}
	return fail.Usage("--junit would replace %s, which is not a report; give it the name of the report to write", path)
}

// Write replaces a file with the cases. Its error is one of usage.
func Write(path string, cases []Case) error {
	all := suite{Name: "stompsh", Tests: len(cases), Cases: cases}
	for _, c := range cases {
		all.Seconds += c.Seconds
		switch {
		case c.Failure != nil:
			all.Failures++
		case c.Error != nil:
			all.Errors++
		case c.Skipped != nil:
			all.Skipped++
		}
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   suite
	}{Suite: all}, "", "  ")
	if err != nil {
		return fail.AsUsage(err)
	}
	if err := os.WriteFile(path, []byte(xml.Header+string(text)+"\n"), 0o666); err != nil {
		return fail.AsUsage(err)
	}
	return nil
}
