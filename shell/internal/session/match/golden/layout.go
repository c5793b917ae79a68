package golden

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/lang/like"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/text/secret"
)

var (
	errTooDeep  = fmt.Errorf("the body is nested deeper than the limit of %d", body.MaxDepth)
	errTooLarge = fmt.Errorf("it would be larger than the limit of %d MiB", maxFile>>20)
)

// layout writes a JSON body as its snapshot: indented, with its keys in order, and with its numbers as they came.
type layout struct {
	*Snapshot
	secrets *secret.Masker
	out     []byte
}

func (s *Snapshot) layOut(text []byte, secrets *secret.Masker) ([]byte, error) {
	var earlier gjson.Result
	if json.Valid(s.content) {
		earlier = gjson.ParseBytes(s.content)
	}
	l := &layout{Snapshot: s, secrets: secrets}
	err := l.add(nil, gjson.ParseBytes(text), earlier)
	return l.out, err
}

// add writes one value. earlier is what the file has in its place.
func (l *layout) add(at []string, value, earlier gjson.Result) error {
	switch placeholder := l.placeholderFor(at, value, earlier); {
	case len(l.out) >= maxFile:
		return errTooLarge
	case placeholder != "":
		l.out = append(l.out, placeholder.JSON()...)
	case value.Type == gjson.String:
		l.addString(like.Escape(value.Str))
	case value.Type != gjson.JSON:
		l.out = append(l.out, value.Raw...)
	case len(at) == body.MaxDepth:
		return errTooDeep
	default:
		return l.addMembers(at, value, earlier)
	}
	return nil
}

// placeholderFor returns "" for a value that is to be written out. A placeholder that is in the file stays for as long as it fits.
func (l *layout) placeholderFor(at []string, value, earlier gjson.Result) like.Placeholder {
	kept, _ := like.Read(earlier.Str)
	isSecret := value.Type == gjson.String && (slices.ContainsFunc(at, secret.IsName) || l.secrets.Text(value.Str) != value.Str)
	switch {
	case kept.Takes(value):
		return kept
	case isSecret || l.ignores(at):
		return like.Any
	}
	return ""
}

func (l *layout) addMembers(at []string, container, earlier gjson.Result) error {
	keys, values := body.Members(container)
	var earlierValues map[string]gjson.Result
	if earlier.Type == gjson.JSON {
		_, earlierValues = body.Members(earlier)
	}
	brackets := "[]"
	if container.IsObject() {
		brackets = "{}"
		slices.Sort(keys)
	}
	l.out = append(l.out, brackets[0])
	for i, key := range keys {
		if i > 0 {
			l.out = append(l.out, ',')
		}
		l.startLine(len(at) + 1)
		if container.IsObject() {
			l.addString(key)
			l.out = append(l.out, ": "...)
		}
		if err := l.add(append(at, key), values[key], earlierValues[key]); err != nil {
			return err
		}
	}
	if len(keys) > 0 {
		l.startLine(len(at))
	}
	l.out = append(l.out, brackets[1])
	return nil
}

func (l *layout) addString(text string) { l.out = append(l.out, `"`+syntax.EscapeJSON(text)+`"`...) }

func (l *layout) startLine(depth int) { l.out = append(l.out, "\n"+strings.Repeat("  ", depth)...) }
