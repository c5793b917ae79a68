// Package schema checks JSON against a JSON Schema in a local file.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/output/fail"
)

const maxFile = 16 << 20

// Schema is a compiled schema.
type Schema struct {
	Path     string
	compiled *jsonschema.Schema
}

// localFiles loads a schema, and those that it refers to, however they were saved. It keeps them by their URLs.
type localFiles map[string]any

func (files localFiles) Load(url string) (any, error) {
	path, err := jsonschema.FileLoader{}.ToFile(url)
	if err != nil {
		return nil, errors.New("only local files are read; save a copy beside the schema, and refer to that")
	}
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, explainNotJSON(text, err)
	}
	files[url] = document
	return document, nil
}

// Load compiles a file. Its error is one of usage. A file that is no schema is refused, since any body would fit it.
func Load(path string) (*Schema, error) {
	compiler := jsonschema.NewCompiler()
	files := localFiles{}
	compiler.UseLoader(files)
	compiler.AssertFormat()
	compiled, err := compiler.Compile(path)
	if err == nil {
		err = files.checkNotVacuous(compiled)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		// What the file is says more than the rule that it happens to break.
		if kind := otherKind(files.at(invalid.URL)); kind != nil {
			err = kind
		} else {
			err = fmt.Errorf("it is not a valid JSON Schema: %w", invalid.Err)
		}
	}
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
