package golden

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/message/body"
)

// Path is what --ignore names: some places in a JSON body, with all that is inside them.
type Path struct {
	Written string
	steps   []step
}

// step leads to the member with a key or an index, or to every member.
type step struct {
	key   string
	every bool
}

func (s step) leadsTo(key string) bool { return s.every || s.key == key }

var (
	// pathStep matches ."a key", .key, [0], and [] or [*].
	pathStep  = lazy.Regexp(`^(?:\.("(?:[^"\\]|\\.)*")|\.((?:[^.\[\]"\\*#,]|\\.)+)|\.?\[(\d+)\]|\.?\[\*?\]|\.[*#])`)
	pathStart = lazy.Regexp(`^(?:\$|\.json)([.\[])`)
	escaped   = lazy.Regexp(`\\(.)`)
)

// ParsePath reads a path as --json takes one, such as items.0.id, or as a failure shows it, such as .json.items[0].id.
// A step of *, # or [] stands for every member.
func ParsePath(written string) (Path, error) {
	path := Path{Written: written}
	rest := pathStart().ReplaceAllString(written, "$1")
	if !strings.HasPrefix(rest, ".") {
		rest = "." + rest
	}
	for rest != "" {
		found := pathStep().FindStringSubmatch(rest)
		if found == nil {
			return path, fmt.Errorf("--ignore takes one path, such as id, order.created or items.*.id, not %q", written)
		}
		quoted, bare, index := found[1], found[2], found[3]
		key := gjson.Parse(quoted).Str + escaped().ReplaceAllString(bare, "$1") + index
		path.steps = append(path.steps, step{key: key, every: quoted+bare+index == ""})
		rest = rest[len(found[0]):]
	}
	return path, nil
}

// ignores reports whether a place is one that is ignored, or lies inside one.
func (s *Snapshot) ignores(place []string) bool {
	return slices.ContainsFunc(s.Ignored, func(p Path) bool {
		return len(place) >= len(p.steps) && slices.EqualFunc(p.steps, place[:len(p.steps)], step.leadsTo)
	})
}

// Idle returns the ignored paths that lead nowhere in a body, and so may be misspelled.
func (s *Snapshot) Idle(text []byte) (written []string) {
	text = normalize(text)
	for _, p := range s.Ignored {
		if !json.Valid(text) || !leadsSomewhere(p.steps, gjson.ParseBytes(text)) {
			written = append(written, p.Written)
		}
	}
	return written
}

// leadsSomewhere is also true of every member of what is empty, since nothing then tells that the path is wrong.
func leadsSomewhere(steps []step, value gjson.Result) bool {
	if len(steps) == 0 || value.Type != gjson.JSON {
		return len(steps) == 0
	}
	keys, values := body.Members(value)
	return len(keys) == 0 && steps[0].every || slices.ContainsFunc(keys, func(key string) bool {
		return steps[0].leadsTo(key) && leadsSomewhere(steps[1:], values[key])
	})
}
