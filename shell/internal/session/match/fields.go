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

// This file words what body.Diff finds. In each comparison the first document is what is wanted, and root starts the name of each field.

// WholeDifferences lists where JSON differs from a pattern that allows no further fields.
// At a place that is ignored any value will do, but both must have one.
func WholeDifferences(pattern, text []byte, root string, ignored func(place []string) bool) []string {
	return describe(body.Rules{Same: fits, Ignored: ignored}.Diff(pattern, text), root, patternJSON)
}

// ValueDifferences lists where two JSON documents differ in what they mean.
func ValueDifferences(want, got []byte, root string) []string {
	return describe(byValue.Diff(want, got), root, shortJSON)
}

// TextDifferences says how two texts differ, or returns nil. Of several lines, it shows only those that do.
func TextDifferences(want, got []byte) []string {
	switch {
	case bytes.Equal(want, got):
		return nil
	case bytes.Contains(want, []byte("\n")) && bytes.Contains(got, []byte("\n")):
		change := textChange(string(want), string(got))
		wanted, instead := nearDifference(string(change.First), string(change.Second))
		return []string{fmt.Sprintf("%s it is %s, not %s", change.Aspect, instead, wanted)}
	case len(want) > maxShown && len(got) > maxShown:
		wanted, instead := nearDifference(string(want), string(got))
		return []string{"it is " + instead + ", not " + wanted}
	}
	return []string{"it is " + quoteBody(string(got)) + ", not " + quoteBody(string(want))}
}

// maxShown is how many bytes of a value a sentence shows.
const maxShown = 200

// nearDifference shortens two texts. If they start alike for long, it leaves that out, since they would otherwise look the same.
func nearDifference(a, b string) (string, string) {
	const lead = 20
	same := commonStart([]byte(a), []byte(b))
	if same < maxShown-lead {
		return shortJSON(a), shortJSON(b)
	}
	// The cut is at a space, so that no part of a secret is shown which the masker would then not know.
	from := strings.LastIndexAny(a[:same-lead], " ,") + 1
	if same-from >= maxShown-lead {
		return fmt.Sprintf("what is wanted from byte %d on", same+1), shortJSON(b)
	}
	return "…" + shortJSON(a[from:]), "…" + shortJSON(b[from:])
}

// maxMarked limits the differences that a failure lists.
const maxMarked = 20

// Marked returns the lines with which a failure lists differences.
func Marked(differences []string) []string {
	lines := wording.FoldLines(differences, maxMarked, func(difference string) string { return "✗ " + difference })
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}

// describe shows each wanted value with showWanted.
func describe(differences []body.Difference, root string, showWanted func(string) string) (lines []string) {
	for _, d := range differences {
		place, want, got := root+d.JQ, showWanted(d.Was), shortJSON(d.Now)
		if len(d.Was) > maxShown && len(d.Now) > maxShown {
			want, got = nearDifference(d.Was, d.Now)
		}
		if place == "" {
			place = "it"
		}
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

// shortJSON returns JSON on one line, and only the start of what is long.
func shortJSON(text string) string {
	var line bytes.Buffer
	if strings.ContainsAny(text, "\r\n\t") && json.Compact(&line, []byte(text)) == nil {
		text = line.String()
	}
	return wording.If(text != "", "%s", render.Preview([]byte(text), maxShown))
}
