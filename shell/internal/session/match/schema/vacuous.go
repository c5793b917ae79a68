package schema

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"stompsh/shell/internal/text/wording"
)

// JSON Schema passes over keywords that it does not know, so almost any JSON object is a valid schema that checks nothing.
var (
	// structural keywords are seldom the fields of any other document.
	structural = strings.Fields(`type enum const $ref $dynamicRef $recursiveRef allOf anyOf oneOf not if required
		properties patternProperties additionalProperties unevaluatedProperties propertyNames`)
	// assertions are the keywords that can make a value invalid.
	assertions = append(strings.Fields(`items prefixItems additionalItems unevaluatedItems contains minContains maxContains
		minItems maxItems uniqueItems minProperties maxProperties dependencies dependentRequired dependentSchemas then else
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format`), structural...)
	annotations = strings.Fields(`$schema $id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment $defs definitions
		title description default examples example deprecated readOnly writeOnly nullable
		contentEncoding contentMediaType contentSchema`)
)

// apiDescriptions maps the key that marks such a document to its name.
var apiDescriptions = map[string]string{"asyncapi": "AsyncAPI", "openapi": "OpenAPI", "swagger": "OpenAPI"}

// at returns the object at a URL with a JSON pointer, or nil.
func (files localFiles) at(location string) map[string]any {
	file, pointer, _ := strings.Cut(location, "#")
	node := files[file]
	for _, token := range strings.Split(pointer, "/")[1:] {
		token, _ = url.PathUnescape(token) // The compiler has escaped it.
		object, _ := node.(map[string]any)
		array, _ := node.([]any)
		node = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(array) {
			node = array[i]
		}
	}
	object, _ := node.(map[string]any)
	return object
}

// checkNotVacuous refuses a schema that is really some other document, as is one that only refers to such a document.
func (files localFiles) checkNotVacuous(root *jsonschema.Schema) error {
	for s, seen := root, map[string]bool{}; s != nil && !seen[s.Location]; s = s.Ref {
		seen[s.Location] = true
		object := files.at(s.Location)
		if err := checkDocument(object); err != nil {
			if s != root {
				err = fmt.Errorf("it refers to %s, and %w", strings.TrimSuffix(s.Location[strings.LastIndex(s.Location, "/")+1:], "#"), err)
			}
			return err
		}
		if hasOnlyReference := len(keysAmong(object, assertions)) == 1; !hasOnlyReference {
			break
		}
	}
	return files.checkSpelling(root, map[*jsonschema.Schema]bool{})
}

// checkDocument accepts {}, and a bare $schema with annotations, which say on purpose that anything fits.
func checkDocument(object map[string]any) error {
	if err := otherKind(object); err != nil {
		return err
	}
	_, declared := object["$schema"]
	checks, unknown := keysAmong(object, assertions), unknownKeys(object)
	switch {
	case len(keysAmong(object, structural)) > 0, len(checks) > 0 && (declared || len(unknown) == 0):
		return nil
	case len(checks) == 0 && len(keysAmong(object, []string{"$defs", "definitions"})) > 0:
		return errors.New("it only holds definitions, so any body would fit; name one, as in FILE#/$defs/NAME")
	case len(unknown) > 0:
		if err := misspelling(object); err != nil {
			return err
		}
		return fmt.Errorf("it is not a JSON Schema, but perhaps a sample message: %.40q is no keyword, "+
			"and it has none such as type, properties or required", unknown[0])
	case len(object) > 0 && !declared:
		return errors.New("it has no keyword that checks anything, such as type, properties or required")
	}
	return nil
}

// otherKind names a well-known document that is not a schema, or returns nil.
func otherKind(object map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(apiDescriptions)) {
		if _, isVersion := object[key].(string); isVersion {
			return fmt.Errorf("it is an %s document, not a JSON Schema; name a schema inside it, "+
				"as in FILE#/components/schemas/NAME", apiDescriptions[key])
		}
	}
	ofPackage := keysAmong(object, []string{"dependencies", "devDependencies", "scripts", "main"})
	if _, named := object["name"].(string); named && len(ofPackage) > 0 && object["$schema"] == nil && object["properties"] == nil {
		return errors.New("it is a package.json, not a JSON Schema")
	}
	return nil
}

// checkSpelling refuses a part of a schema that checks nothing because its keywords are misspelled.
func (files localFiles) checkSpelling(s *jsonschema.Schema, seen map[*jsonschema.Schema]bool) error {
	if s == nil || seen[s] {
		return nil
	}
	seen[s] = true
	object := files.at(s.Location)
	if err := misspelling(object); err != nil && len(keysAmong(object, assertions)) == 0 {
		_, pointer, _ := strings.Cut(s.Location, "#")
		return fmt.Errorf("at %s, %w", pointer, err)
	}
	items, _ := s.Items.(*jsonschema.Schema)
	parts := slices.Concat([]*jsonschema.Schema{s.Ref, s.Items2020, items}, s.PrefixItems, s.AllOf, s.AnyOf, s.OneOf)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		parts = append(parts, s.Properties[name])
	}
	for _, part := range parts {
		if err := files.checkSpelling(part, seen); err != nil {
			return err
		}
	}
	return nil
}

// misspelling names a key that is one slip away from a keyword, or returns nil.
func misspelling(object map[string]any) error {
	for _, key := range unknownKeys(object) {
		for _, keyword := range assertions {
			// Short words are too near each other, as id is to if.
			if len(keyword) >= len("type") && wording.Distance(strings.ToLower(key), strings.ToLower(keyword)) <= 1 {
				return fmt.Errorf("%q is no keyword of JSON Schema, so anything would fit; did you mean %s?", key, keyword)
			}
		}
	}
	return nil
}

func keysAmong(object map[string]any, keywords []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool { return !slices.Contains(keywords, key) })
}

// unknownKeys leaves out extensions, which start with x-.
func unknownKeys(object map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool {
		return slices.Contains(assertions, key) || slices.Contains(annotations, key) || strings.HasPrefix(key, "x-")
	})
}

// explainNotJSON names an API description in YAML, which is how most are written.
func explainNotJSON(text []byte, err error) error {
	if found := regexp.MustCompile(`(?m)^(asyncapi|openapi|swagger):`).FindSubmatch(text); found != nil {
		return fmt.Errorf("it is an %s document in YAML, not a JSON Schema", apiDescriptions[string(found[1])])
	}
	return fmt.Errorf("it is not JSON: %w", err)
}
