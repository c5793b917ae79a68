package secret

import (
	"slices"
	"strings"

	"stompsh/shell/internal/text/fallback"
)

// This file finds the secrets in variables' defaults, as in passcode:${env.PW:-hunter2}.

// written returns those of find's secrets that are written out in a text.
// A default is one if its variable stands in a secret's place, or has a secret's name.
func written(text string, find func(string) []Span) (found []Span) {
	defaults := fallback.In(text)
	text, original := withoutDefaults(text, defaults), text
	places := find(text)
	for _, d := range defaults {
		within := find
		if IsName(d.Name) || covers(places, d) {
			within = whole
		}
		for _, s := range written(original[d.Start:d.End], within) {
			found = append(found, Span{d.Start + s.Start, d.Start + s.End})
		}
	}
	return append(found, revealing(text, places)...)
}

// withoutDefaults makes each default read as part of its variable's name, so that its colon, spaces and quotes mislead no pattern.
func withoutDefaults(text string, defaults []fallback.Default) string {
	if len(defaults) == 0 {
		return text
	}
	blanked := []byte(text)
	for _, d := range defaults {
		for at := d.Start - len(fallback.Separator); at < d.End; at++ {
			blanked[at] = '_'
		}
	}
	return string(blanked)
}

func covers(places []Span, d fallback.Default) bool {
	return slices.ContainsFunc(places, func(s Span) bool { return s.Start <= d.Start && d.End <= s.End })
}

// whole takes all of a text for a secret, unless it is empty.
func whole(text string) []Span {
	if strings.Trim(text, `'"`) == "" {
		return nil
	}
	return []Span{{0, len(text)}}
}
