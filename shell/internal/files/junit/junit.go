// Package junit writes results as JUnit XML, which CI systems read.
package junit

import (
	"encoding/xml"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/text/secret"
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

// Write gives a file that has been claimed the cases, without their secrets. Its error is one of usage.
func Write(file *outfile.File, cases []Case, secrets *secret.Masker) error {
	all := suite{Name: "stompsh", Tests: len(cases), Cases: secret.Without(secrets, cases)}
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
	return file.Write([]byte(xml.Header + string(text) + "\n"))
}
