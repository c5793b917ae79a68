// Package schema checks JSON against a JSON Schema in a local file.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/textfile"
)

const maxFile = 16 << 20

// Schema is a compiled schema.
type Schema struct {
	Path     string
	compiled *jsonschema.Schema
}

// localFiles loads a schema, and those that it refers to, however they were saved.
type localFiles struct{}

func (localFiles) Load(url string) (any, error) {
	path, err := jsonschema.FileLoader{}.ToFile(url)
	if err != nil {
		return nil, errors.New("only local files are read; save a copy beside the schema, and refer to that")
	}
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(text))
}

// Load compiles a file. Its error is one of usage.
func Load(path string) (*Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(localFiles{})
	compiler.AssertFormat()
	compiled, err := compiler.Compile(path)
	if failed, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		err = fmt.Errorf("%s: %w", failed.URL[strings.LastIndex(failed.URL, "/")+1:], failed.Err)
	}
	if err != nil {
		return nil, fail.Usage("the schema %s cannot be used: %s", path, strings.Join(strings.Fields(err.Error()), " "))
	}
	return &Schema{path, compiled}, nil
}

// Violations says, for each part of a value that does not fit, where it is and why. The value's numbers are json.Number.
func (s *Schema) Violations(value any) []string {
	failure, invalid := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(value))
	if !invalid {
		return nil
	}
	return slices.Sorted(slices.Values(leaves(failure)))
}

func leaves(failure *jsonschema.ValidationError) (texts []string) {
	if len(failure.Causes) == 0 {
		return []string{strings.TrimPrefix(failure.Error(), "at '': ")}
	}
	for _, cause := range failure.Causes {
		texts = append(texts, leaves(cause)...)
	}
	return texts
}
