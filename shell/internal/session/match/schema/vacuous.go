package schema

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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

// checkNotVacuous refuses a schema that is really some other document, as is one that only refers to such a document.
func checkNotVacuous(root *node) error {
	for s, seen := root, map[*node]bool{}; s != nil && !seen[s]; s = s.one["$ref"] {
		seen[s] = true
		if err := checkDocument(s.object()); err != nil {
			if s != root {
				err = fmt.Errorf("it refers to %s, and %w", lastPart(s.location()), err)
			}
			return err
		}
		if hasOnlyReference := len(keysAmong(s.object(), assertions)) == 1; !hasOnlyReference {
			break
		}
	}
	return checkSpelling(root, map[*node]bool{})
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
func checkSpelling(s *node, seen map[*node]bool) error {
	if s == nil || seen[s] {
		return nil
	}
	seen[s] = true
	if err := misspelling(s.object()); err != nil && len(keysAmong(s.object(), assertions)) == 0 {
		return fmt.Errorf("at %s, %w", s.pointer, err)
	}
	parts := []*node{s.one["$ref"], s.one["items"]}
	parts = slices.Concat(parts, s.list["prefixItems"], s.list["allOf"], s.list["anyOf"], s.list["oneOf"])
	for _, name := range slices.Sorted(maps.Keys(s.named["properties"])) {
		parts = append(parts, s.named["properties"][name])
	}
	for _, part := range parts {
		if err := checkSpelling(part, seen); err != nil {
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
