package shell_test

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/shelltest"

	"pgregory.net/rapid"
)

var awkwardBody = rapid.Map(rapid.SliceOf(rapid.OneOf(
	rapid.SampledFrom([]string{"^@", "${", "$${", "${run}", "}", "]]>", "<a>&", "\r\n", "\nSEND\n", "'", `"`, `\`, " ", "-", "{", "\ufffe", "“", "amq.gen-1 ", "$"}),
	rapid.Map(rapid.Byte(), func(b byte) string { return string([]byte{b}) }),
)), func(pieces []string) string { return strings.Join(pieces, "") })

func TestAnyBodySurvivesSave(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	body, saved := filepath.Join(dir, "body"), filepath.Join(dir, "saved.stomp")
	rapid.Check(t, func(rt *rapid.T) {
		text := awkwardBody.Draw(rt, "body")
		shelltest.Write(rt, body, text)
		typed := fmt.Sprintf("subscribe /topic/t\nsend /topic/t --file %s\nsend /topic/t %s\nsave %s --overwrite", body, syntax.Quote(text), saved)
		if r := shelltest.Run(typed); r.Status != 0 {
			rt.Fatal(r.Text)
		}
		if r := shelltest.Run("", "run", saved); r.Status != 0 || strings.Count(r.Text, "ok: ") != 2 {
			rt.Fatal(r.Text)
		}
		// The expectation is exact: another body does not pass it.
		shelltest.Write(rt, body, text+"x")
		if shelltest.Run("", "run", saved).Status != fail.StatusFailed {
			rt.Fatal(shelltest.Read(rt, saved))
		}
	})
}

func TestJUnitStaysValid(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	script, report := filepath.Join(dir, "a&b.stomp"), filepath.Join(dir, "junit.xml")
	rapid.Check(t, func(rt *rapid.T) {
		shelltest.Write(rt, script, "subscribe q\nsend q "+syntax.Quote(awkwardBody.Draw(rt, "body"))+"\nshow\nexpect message --body other")
		var parsed struct {
			Suite struct {
				Failures int `xml:"failures,attr"`
			} `xml:"testsuite"`
		}
		r := shelltest.Run("", "test", script, "--junit", report)
		if err := xml.Unmarshal([]byte(shelltest.Read(rt, report)), &parsed); err != nil || r.Status != fail.StatusFailed || parsed.Suite.Failures != 1 {
			rt.Fatalf("%v\n%s", err, r.Text)
		}
	})
}
