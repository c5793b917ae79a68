package junit

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/text/secret"
)

// report writes cases to a file, as a new run would, and reads them back.
func report(t *testing.T, path string, secrets *secret.Masker, cases ...Case) (suite, string) {
	t.Helper()
	if err := Write(&outfile.File{Path: path, Name: "r.xml", Kind: outfile.Report}, cases, secrets); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var all struct {
		Suite suite `xml:"testsuite"`
	}
	if err := xml.Unmarshal(text, &all); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return all.Suite, string(text)
}

func TestEachOutcomeIsCounted(t *testing.T) {
	why := &Problem{Message: "why"}
	got, _ := report(t, filepath.Join(t.TempDir(), "r.xml"), &secret.Masker{},
		Case{Seconds: 0.5}, Case{Failure: why, Seconds: 1}, Case{Failure: why}, Case{Failure: why}, Case{Error: why}, Case{Error: why}, Case{Skipped: why})
	if got.Tests != 7 || got.Failures != 3 || got.Errors != 2 || got.Skipped != 1 || got.Seconds != 1.5 || len(got.Cases) != 7 {
		t.Errorf("got %+v", got)
	}
}

func TestAnyTextGivesValidXML(t *testing.T) {
	const markup = `<a href="x">&]]>`
	got, _ := report(t, filepath.Join(t.TempDir(), "r.xml"), &secret.Masker{},
		Case{Name: markup, Failure: &Problem{Text: markup}, Output: "a\x00\x1b\xffb"})
	if c := got.Cases[0]; c.Name != markup || c.Failure.Text != markup || !strings.HasSuffix(c.Output, "b") {
		t.Errorf("got %+v", c)
	}
}

func TestNoFieldHoldsASecret(t *testing.T) {
	const password = "hunter2-of-mine"
	secrets := &secret.Masker{}
	secrets.Learn(password)
	c := Case{Name: password, Class: password, File: password, Output: password, Error: &Problem{Message: password, Text: password}}
	if _, text := report(t, filepath.Join(t.TempDir(), "r.xml"), secrets, c); strings.Count(text, secret.Mask) != 6 || strings.Contains(text, password) {
		t.Errorf("the report is:\n%s", text)
	}
}

func TestAnEarlierReportIsReplacedUnasked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r.xml")
	report(t, path, &secret.Masker{}, Case{Name: "first"})
	if got, text := report(t, path, &secret.Masker{}, Case{Name: "second"}); len(got.Cases) != 1 || got.Cases[0].Name != "second" {
		t.Errorf("the report is:\n%s", text)
	}
}
