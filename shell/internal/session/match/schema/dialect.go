package schema

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// draft is a release of JSON Schema. A later one is greater.
type draft int

const (
	draft4 draft = iota
	draft6
	draft7
	draft2019
	draft2020
)

// draftFolders is where json-schema.org keeps each draft's metaschemas.
var draftFolders = [...]string{"draft-04/", "draft-06/", "draft-07/", "draft/2019-09/", "draft/2020-12/"}

// holding is what a keyword's value has of further schemas.
type holding int

const (
	noSchema holding = iota
	reference
	// schemas is one schema, or a list of them.
	schemas
	namedSchemas
)

// keywords lists those that check a value, or hold schemas. Those without a vocabulary count in every dialect.
var keywords = []struct {
	since      draft
	vocabulary string
	holds      holding
	names      string
}{
	{draft4, "", reference, "$ref"},
	{draft4, "", namedSchemas, "definitions"},
	{draft4, "", noSchema, "format"},
	{draft4, "applicator", schemas, "allOf anyOf oneOf not items additionalItems additionalProperties"},
	{draft4, "applicator", namedSchemas, "properties patternProperties dependencies"},
	{draft4, "validation", noSchema, "type enum multipleOf minimum maximum exclusiveMinimum exclusiveMaximum " +
		"minLength maxLength pattern minItems maxItems uniqueItems minProperties maxProperties required"},
	{draft6, "applicator", schemas, "contains propertyNames"},
	{draft6, "validation", noSchema, "const"},
	{draft7, "applicator", schemas, "if then else"},
	{draft2019, "", reference, "$recursiveRef"},
	{draft2019, "", noSchema, "$recursiveAnchor"},
	{draft2019, "", namedSchemas, "$defs"},
	{draft2019, "", schemas, "contentSchema"},
	{draft2019, "applicator", namedSchemas, "dependentSchemas"},
	{draft2019, "unevaluated", schemas, "unevaluatedItems unevaluatedProperties"},
	{draft2019, "validation", noSchema, "minContains maxContains dependentRequired"},
	{draft2020, "", reference, "$dynamicRef"},
	{draft2020, "applicator", schemas, "prefixItems"},
}

// dialect is a draft, and the vocabularies that a metaschema of the user's own has chosen from it, if any.
type dialect struct {
	draft        draft
	vocabularies []string
}

func (d dialect) uses(vocabulary string) bool {
	if vocabulary == "unevaluated" && d.draft == draft2019 {
		vocabulary = "applicator"
	}
	return vocabulary == "" || d.vocabularies == nil || slices.Contains(d.vocabularies, vocabulary)
}

// identifier returns the two parts of a schema's $id. Before 2019-09, one beside a $ref does not count.
func (d dialect) identifier(object map[string]any) (address, anchor string) {
	id, _ := object["$id"].(string)
	if d.draft == draft4 {
		id, _ = object["id"].(string)
	}
	if _, refers := object["$ref"]; refers && d.draft < draft2019 {
		return "", ""
	}
	address, anchor, _ = strings.Cut(id, "#")
	return address, anchor
}

// dialectOf reads a schema's $schema. That names a draft, or a metaschema which itself leads to one.
func dialectOf(value any, inherited dialect, passed ...string) (dialect, error) {
	object, _ := value.(map[string]any)
	address, declared := object["$schema"].(string)
	if !declared {
		return inherited, nil
	}
	address, _, _ = strings.Cut(address, "#")
	for d, folder := range draftFolders {
		if standardName(address) == folder+"schema" {
			return dialect{draft: draft(d)}, nil
		}
	}
	if slices.Contains(passed, address) {
		return dialect{}, fmt.Errorf("its $schema, %s, leads to no known draft", address)
	}
	location, err := url.Parse(address)
	if err != nil {
		return dialect{}, fmt.Errorf("its $schema is no URL: %w", err)
	}
	metaschema, err := read(location)
	if err != nil {
		return dialect{}, err
	}
	base, err := dialectOf(metaschema, inherited, append(passed, address)...)
	if err != nil {
		return dialect{}, err
	}
	return base.draft.narrowedBy(metaschema)
}

// narrowedBy returns the dialect with the vocabularies that a metaschema requires.
func (d draft) narrowedBy(metaschema any) (dialect, error) {
	object, _ := metaschema.(map[string]any)
	listed, lists := object["$vocabulary"].(map[string]any)
	if !lists || d < draft2019 {
		return dialect{draft: d}, nil
	}
	chosen := []string{"core"}
	for address, required := range listed {
		if required != true {
			continue
		}
		name := strings.TrimPrefix(standardName(address), draftFolders[d]+"vocab/")
		if standardText(draftFolders[d]+"meta/"+name) == nil {
			return dialect{}, fmt.Errorf("its metaschema requires the unknown vocabulary %s", address)
		}
		chosen = append(chosen, name)
	}
	return dialect{d, chosen}, nil
}
