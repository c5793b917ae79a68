package match

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// describe words the differences of the body from what is wanted, which is their first document. showWanted shows a value of that.
func (s *subject) describe(differences []body.Difference, showWanted func(string) string) (lines []string) {
	for _, d := range differences {
		place, want, got := ".json"+d.JQ, showWanted(d.Was), shortJSON(d.Now)
		// The masker knows a secret by the name before it, which these sentences keep apart from the value.
		if slices.ContainsFunc(d.Path, secret.IsName) {
			want, got = secret.Mask, secret.Mask
		}
		switch {
		case d.Now == "":
			lines = append(lines, fmt.Sprintf("%s is missing, and should be %s", place, want))
		case d.Was == "":
			lines = append(lines, fmt.Sprintf("%s is %s, and should not be there", place, got))
		default:
			lines = append(lines, fmt.Sprintf("%s is %s, not %s", place, got, want))
		}
	}
	return lines
}

// describeText words the difference of a body from a text. Of several lines, it shows only those that differ.
func (s *subject) describeText(want string) []string {
	got := string(s.text())
	if !strings.Contains(want, "\n") || !strings.Contains(got, "\n") {
		return []string{"body " + quoteBody(got) + ", not body " + quoteBody(want)}
	}
	change := textChange(want, got)
	return []string{fmt.Sprintf("%s it is %s, not %s", change.Aspect, shortJSON(string(change.Second)), shortJSON(string(change.First)))}
}

// shortJSON returns JSON on one line, and only the start of what is long.
func shortJSON(text string) string {
	const most = 200
	var line bytes.Buffer
	if strings.ContainsAny(text, "\r\n\t") && json.Compact(&line, []byte(text)) == nil {
		text = line.String()
	}
	return wording.If(text != "", "%s", render.Preview([]byte(text), most))
}
