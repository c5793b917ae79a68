package match

import (
	"regexp"
	"strings"

	"stompsh/gateway/lazy"
)

var (
	// timeInText matches a date with its time of day, and a time of day alone.
	timeInText = lazy.Regexp(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?|\b\d\d:\d\d:\d\d(?:[.,]\d+)?`)
	// namedID matches an id after its name, as in id=7, order_id: 7, "id": 7 and <id>7. Its group is the id.
	namedID = lazy.Regexp(`(?:(?:\b|_)(?i:id|uuid|seq)|[a-z]I[dD])(?:"? ?[:=] ?"?|>)([\w-]+)`)
	textRun = lazy.Regexp(`[\w-]+(?:\.\d+)?`)
)

// maxLoosenedText is how much of a text LoosenText's pattern covers.
const maxLoosenedText = 8 << 10

// LoosenText is Loosen for a body that is not JSON, and returns a pattern for --match.
// It reports false if the text, which must be UTF-8, has no id or time.
func LoosenText(text string) (pattern string, loosened bool) {
	var out strings.Builder
	out.WriteString("^")
	rest, room := text, maxLoosenedText
	// Of a long text, only the start goes into the pattern, but an id anywhere rules out an exact body.
	if len(text) > room {
		rest = strings.ToValidUTF8(text[:room], "")
		rest = rest[:strings.LastIndexAny(rest, "\n,;<")+1]
		loosened = holdsGenerated(text) || timeInText().MatchString(text) || namedID().MatchString(text)
	}
	finders := []looseFinder{
		{GeneratedName(), `\S+`, nil}, {timeInText(), `\d[\dTZ :.,+-]+`, nil}, {namedID(), `[\w-]+`, nil}, {textRun(), `[\w.-]+`, holdsGenerated},
	}
	loosened = writeLoosened(&out, rest, finders) || loosened
	if len(text) <= room {
		out.WriteString("$")
	}
	return out.String(), loosened
}

// looseFinder finds one kind of changing text, in the last group of its pattern.
type looseFinder struct {
	pattern *regexp.Regexp
	standIn string
	// confirms, if it is set, has the last word on each match.
	confirms func(string) bool
}

// writeLoosened writes the first finder's stand-in for what that finds, and leaves the text between to the others.
func writeLoosened(out *strings.Builder, text string, finders []looseFinder) (loosened bool) {
	if len(finders) == 0 {
		out.WriteString(regexp.QuoteMeta(text))
		return false
	}
	finder, from := finders[0], 0
	for _, at := range finder.pattern.FindAllStringSubmatchIndex(text, -1) {
		start, end := at[len(at)-2], at[len(at)-1]
		if finder.confirms == nil || finder.confirms(text[start:end]) {
			writeLoosened(out, text[from:start], finders[1:])
			out.WriteString(finder.standIn)
			from, loosened = end, true
		}
	}
	return writeLoosened(out, text[from:], finders[1:]) || loosened
}
