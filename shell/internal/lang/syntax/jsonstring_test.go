package syntax_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"stompsh/shell/internal/lang/syntax"
)

func TestOnlyAVariableInAJSONStringIsEscaped(t *testing.T) {
	for step, want := range map[string]string{
		`send q {"${v}": "a\"${v}", "b": ${v}}`: `{"<\"": "a\"<\"", "b": <"}`,
		"send q [\n\"${v}\"]":                   "[\n" + `"<\""]`,
		`send q -H a:="${v}"`:                   `a:="<\""`,
		`expect message --json a=["${v}"]`:      `a=["<\""]`,
		`send q "${v}"`:                         `<"`,
		`send q "[\"${v}\"]"`:                   `["<""]`,
		`SEND a:b -- {"a": "${v}", ${v}}`:       `{"a": "<\"", <"}`,
		"SEND\n\n [1.5,\n\"${v}\"]\n^@":         " [1.5,\n" + `"<\""]`,
		`SEND a:b -- [INFO] said "${v}"`:        `[INFO] said "<""`,
		`SEND a:b -- "${v}"`:                    `"<""`,
	} {
		steps, err := syntax.Parse(strings.NewReader(step), "")
		if err != nil {
			t.Fatal(step, err)
		}
		var word syntax.Word
		if s := steps[0]; s.Frame != nil {
			word = s.Frame.Body
		} else {
			word = s.Words[len(s.Words)-1]
		}
		if got, _ := word.Expand(func(string) (string, error) { return `<"`, nil }); got != want {
			t.Errorf("%s: got %s, want %s", step, got, want)
		}
	}
}

func TestEscapedTextReadsBackAsJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text") + "\x00\x1f\"\\\n\r\t\b\f"
		var got string
		if err := json.Unmarshal([]byte(`"`+syntax.EscapeJSON(want)+`"`), &got); err != nil || got != want {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
