package params

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/syntax"
)

var (
	// hostValue is what a variable within a URL's host may hold.
	hostValue = lazy.Regexp(`^[\pL\pN._:\[\]-]*$`)
	// endsInLabel matches a URL so far, whose host could be whole.
	endsInLabel = lazy.Regexp(`://.*[\pL\pN\]]$`)
	// unsafeInPath must be escaped by us. If it met one of them, net/url would escape the path afresh, and turn %2F into a slash.
	unsafeInPath = lazy.Regexp(`[^A-Za-z0-9._~!$&'()*+,;=:@/?#%\[\]-]`)
)

// expandURL gives a URL's variables their values. A value stays text: it cannot add a segment or a parameter.
// Only one that starts the URL may give the scheme, the host and the start of the path.
func expandURL(word syntax.Word, lookup syntax.Lookup) (string, error) {
	word = slices.DeleteFunc(slices.Clone(word), func(p syntax.Part) bool { return p.Text == "" })
	var text string
	// inPath holds the offsets of the values in the path.
	var inPath []int
	for i, part := range word {
		if !part.Variable {
			text += part.Text
			continue
		}
		value, err := part.Value(lookup)
		if err != nil {
			return "", err
		}
		_, afterScheme, _ := strings.Cut(text, "://")
		switch {
		case len(word) == 1:
			text = value
		case i == 0 && strings.ContainsAny(value, "?#"):
			return "", fmt.Errorf("${%s} starts a URL that goes on, so it may hold no ? or #; write those in the step", part.Text)
		case i == 0 && strings.HasPrefix(word[1].Text, "/"):
			text = strings.TrimSuffix(value, "/")
		case i == 0:
			text = value
		case strings.ContainsAny(afterScheme, "?#"):
			text += escapeAll(value)
		case strings.Contains(afterScheme, "/"):
			inPath = append(inPath, len(text))
			text += url.PathEscape(value)
		case isLogin(word[i:]):
			text += escapeAll(value)
		case !hostValue().MatchString(value):
			return "", fmt.Errorf("${%s} stands in a URL's host, and holds more than a name or a port", part.Text)
		case endsInLabel().MatchString(text) && strings.Trim(value, "0123456789") != "":
			return "", fmt.Errorf("${%s} stands in a URL's host, and would make that another host; put a / before it", part.Text)
		default:
			text += value
		}
		if len(text) > syntax.MaxValue {
			return "", fmt.Errorf("with its variables expanded, the URL is longer than the limit of %d MiB", syntax.MaxValue>>20)
		}
	}
	if slices.ContainsFunc(inPath, func(at int) bool { return isDotSegment(text, at) }) {
		return "", errors.New("a variable makes a segment of the URL . or .., which would lead to another path")
	}
	return normalURL(text)
}

func escapeAll(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// isLogin reports whether an @ follows before the host ends.
func isLogin(rest syntax.Word) bool {
	for _, part := range rest {
		if at := strings.IndexAny(part.Text, "@/?#"); at >= 0 && !part.Variable {
			return part.Text[at] == '@'
		}
	}
	return false
}

func isDotSegment(text string, at int) bool {
	segment := text[strings.LastIndexByte(text[:at], '/')+1:]
	if end := strings.IndexAny(segment, "/?#"); end >= 0 {
		segment = segment[:end]
	}
	return segment == "." || segment == ".."
}

// normalURL checks a URL, and escapes what may not stand in one. Its errors quote none of it, since it may hold a password.
func normalURL(text string) (string, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	if !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https") {
		return "", errors.New("a URL starts with http:// or https://")
	}
	if at := strings.IndexAny(rest, "/?#"); at >= 0 {
		text = scheme + "://" + rest[:at] + unsafeInPath().ReplaceAllStringFunc(rest[at:], escapeAll)
	}
	if parsed, err := url.Parse(text); err != nil || parsed.Hostname() == "" {
		return "", errors.New("the URL cannot be read: check its host and port, and write % as %25")
	}
	return text, nil
}
