// Package schema checks JSON against a JSON Schema in a local file. It reads drafts 4, 6, 7, 2019-09 and 2020-12.
//
// No library does this here, because none is both right and idle until it is used. santhosh-tekuri/jsonschema compiles
// every metaschema before main, which doubles the time of a short script. kaptinlin/jsonschema lets any value
// pass a reference that it cannot resolve, and google/jsonschema-go does not check format.
package schema

import (
	"slices"
	"strings"

	"stompsh/shell/internal/output/fail"
)

// Schema is a compiled schema. Several goroutines may use it at once.
type Schema struct {
	Path string
	// Files are the file itself and those that it refers to.
	Files []string
	root  *node
}

// Load compiles a file. Its error is one of usage. A file that is no schema is refused, since any body would fit it.
func Load(path string) (*Schema, error) {
	docs := documents{}
	root, err := docs.compileFile(path)
	if err == nil {
		err = checkNotVacuous(root)
	}
	if err != nil {
		return nil, fail.Usage("the schema %s cannot be used: %s", path, strings.Join(strings.Fields(err.Error()), " "))
	}
	return &Schema{Path: path, Files: docs.files(), root: root}, nil
}

// Violations says, for each part of a value that does not fit, where it is and why. The value's numbers are json.Number.
func (s *Schema) Violations(value any) []string {
	return s.root.violations(value, nil)
}

// violations passes over the parts of the value whose JSON pointers are in skipped.
func (n *node) violations(value any, skipped map[string]bool) (texts []string) {
	outside := &check{skipped: skipped, unjudged: new("")}
	outside.apply(n, value, &place{}).tell(map[*check]bool{}, func(at *place, reason string) {
		if at.parent != nil {
			reason = "at " + quote(at.pointer()) + ": " + reason
		}
		texts = append(texts, reason)
	})
	if *outside.unjudged != "" {
		return []string{*outside.unjudged}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
